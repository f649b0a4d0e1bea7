// For scenarios of Pipelines. What ran is taken from the kubelets: a step's variable WHAT names its
// work, and LINE what it must not overlap with. A check that does not hold breaks the run.
#pragma once

#include "sim.h"

// Both `what` and `line` are expressions.
#define TEMPLATE(what, line, script)                                                        \
    "'template':{'params':{'day':'','v':''},'outputs':{'day':'params.day','v':'params.v'}," \
    "'steps':[{'name':'a','image':'i','inputs':{'WHAT':'" what "','LINE':'" line "','DAY':" \
    "'params.day'},'script':'" script "'}]}"
#define DAYS_OF(name, script) TEMPLATE("`" name " ` + params.day", "`" name "`", script)
#define DAILY "'triggers':[{'cron':{'schedule':'@daily'},'params':{'day':'trigger.date'}}]"
#define FOLLOWS(upstream) \
    "'triggers':[{'upstream':{'pipeline':'" upstream "'},'params':{'day':'trigger.outputs.day'}}]"
#define JOINS(key, day)                                                                    \
    "'triggers':[{'upstream':{'all':['orders','users']" key "},'params':{'day':'" day "'," \
    "'v':'trigger.outputs.orders.v + trigger.outputs.users.v'}}]"
#define JOINS_BY_DAY JOINS(",'key':'outputs.day'", "trigger.key")
#define SALES TEMPLATE("params.day + params.v", "`sales`", "sleep 1s")
#define KEYED(script, policy)                                     \
    TEMPLATE("params.day + params.v", "params.day", script)       \
    ",'triggers':[{'webhook':{'secretName':'s'}}],'concurrency':" \
    "{'key':'params.day','policy':'" policy "'}"

extern const char *const LINES[3]; // the keys of a KEYED Pipeline

typedef struct Witness Witness;

Witness *witness_start(Sim *sim); // and an operator

void add_sources(Sim *sim); // the Pipelines that JOINS names
const char *submit_day(Sim *sim, const char *pipeline, const char *day, const char *v);
void request_backfill(Sim *sim, const char *pipeline, const char *to, const char *more);

void await_pipeline(Sim *sim, const char *pipeline, const char *field, const char *value,
                    int64_t limit_ms);
void calm_down(Sim *sim); // ends the faults, and lets all work end

void require_runs(Witness *witness, const char *work, int64_t count);
void require_days(Witness *witness, const char *prefix, int64_t days, int64_t count);
void require_at_once(Witness *witness, const char *line, int64_t least, int64_t most);
void require_lines_apart(Witness *witness); // of the Pipeline "p"
