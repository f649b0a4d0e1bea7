import { CalendarClock, GitMerge, Repeat, Webhook, Workflow } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { StartButton } from "../actions/Start";
import { SuspendButton } from "../actions/Steering";
import type { Phase, Pipeline, PipelineSummary, Trigger } from "../api";
import { useNow } from "../lib/clock";
import { formatCount, formatDate, formatDuration, plural } from "../lib/format";
import { useView } from "../lib/live";
import { listHref, objectHref } from "../lib/route";
import { Advice } from "../widgets/Advice";
import { Card, ObjectHead, ObjectLink, Table } from "../widgets/Page";
import { Meter, PhaseBadge, PhaseIcon, phaseName, SUSPENDED } from "../widgets/Phase";
import { Missing } from "../widgets/States";
import { Moment } from "../widgets/Time";
import { VirtualList } from "../widgets/VirtualList";
import { type ListProps, ObjectList, type ObjectProps } from "./ObjectList";

const TRIGGER_ICONS = { cron: CalendarClock, upstream: Workflow, join: GitMerge, webhook: Webhook };
const GRID_ROW_HEIGHT = 28;
const GRID_HEAD_HEIGHT = 76;
const GRID_ROWS_IN_VIEW = 16;

const phaseOf = (pipeline: PipelineSummary): Phase => (pipeline.suspended ? SUSPENDED : pipeline.phase);

function PipelineLinks({ namespace, names }: { namespace: string; names: string[] }) {
  return (
    <>
      {names.map((name, at) => [
        at > 0 && ", ",
        <ObjectLink key={name} section="pipelines" namespace={namespace} name={name} />,
      ])}
    </>
  );
}

function TriggerText({ trigger, namespace }: { trigger: Trigger; namespace: string }) {
  const Icon = TRIGGER_ICONS[trigger.kind];
  return (
    <p class="trigger">
      <Icon size={15} class="muted" />
      <span>
        {trigger.kind === "cron" && (
          <>
            <code>{trigger.schedule}</code> <span class="muted">{trigger.timeZone}</span>
          </>
        )}
        {trigger.kind === "upstream" && (
          <>
            After <PipelineLinks namespace={namespace} names={[trigger.pipeline]} />
          </>
        )}
        {trigger.kind === "join" && (
          <>
            After all of <PipelineLinks namespace={namespace} names={trigger.pipelines} />
            {trigger.key && [" by ", <code key="key">{trigger.key}</code>]}
          </>
        )}
        {trigger.kind === "webhook" && <code>POST {trigger.path}</code>}
        {trigger.when && [" when ", <code key="when">{trigger.when}</code>]}
      </span>
    </p>
  );
}

function Triggers({ pipeline: { triggers, namespace } }: { pipeline: PipelineSummary }) {
  if (triggers.length === 0) return <p class="muted">On request</p>;
  return (
    <>
      {triggers.map((trigger, at) => (
        <TriggerText key={at} trigger={trigger} namespace={namespace} />
      ))}
    </>
  );
}

function Square({ phase, href, title }: { phase: Phase; href: string; title: string }) {
  const label = `${title}: ${phaseName(phase)}`;
  return (
    <a class={`square ${phase.health}`} href={href} title={label} aria-label={label} data-phase={phase.name}>
      {phase.name && <PhaseIcon phase={phase} size={14} />}
    </a>
  );
}

export function PipelinesScreen(props: ListProps) {
  return (
    <ObjectList
      {...props}
      section="pipelines"
      icon={Repeat}
      purpose="A Pipeline is a template that runs on a schedule, after another Pipeline, on a webhook or on request."
      answer={useView("pipelines", { namespace: props.namespace })}
      columns={["Phase", "Recent runs", "Triggers", "Next tick"]}
      cells={(pipeline) => (
        <>
          <td>
            <PhaseBadge phase={phaseOf(pipeline)} />
          </td>
          <td>
            <span class="squares">
              {pipeline.recent.toReversed().map(({ name, phase }) => (
                <Square
                  key={name}
                  phase={phase}
                  title={name}
                  href={objectHref("runs", pipeline.namespace, name)}
                />
              ))}
              {pipeline.recent.length === 0 && <span class="muted">No runs</span>}
            </span>
          </td>
          <td>
            <Triggers pipeline={pipeline} />
          </td>
          <td class="muted" data-label="Next tick">
            {pipeline.nextTick !== null && <Moment at={pipeline.nextTick} />}
          </td>
        </>
      )}
    />
  );
}

/** A column for each run, with the newest on the right, and a row for each step. */
function RunGrid({ pipeline: { namespace, steps, runs: newestFirst } }: { pipeline: Pipeline }) {
  const now = useNow();
  const grid = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const scroller = grid.current?.firstElementChild;
    scroller?.scrollTo({ left: scroller.scrollWidth });
  }, [newestFirst[0]?.name]);
  if (newestFirst.length === 0) return <p class="none">It has no runs.</p>;
  const runs = newestFirst.toReversed();
  const durations = runs.map(({ interval: { start, end } }) => (start === null ? 0 : (end ?? now) - start));
  const longest = Math.max(1000, ...durations);
  const height = GRID_HEAD_HEIGHT + GRID_ROW_HEIGHT * Math.min(steps.length, GRID_ROWS_IN_VIEW) + 16;
  return (
    <div ref={grid} class="run-grid" style={{ height }}>
      <VirtualList
        label="Recent runs by step"
        count={steps.length}
        rowHeight={GRID_ROW_HEIGHT}
        headerHeight={GRID_HEAD_HEIGHT}
        header={
          <div class="row head" role="row">
            <span role="columnheader">Time, up to {formatDuration(longest)}</span>
            {runs.map(({ name, phase, createdAt }, at) => {
              const label = `${name}: ${phaseName(phase)}, ${formatDuration(durations[at]!)}, ${formatDate(createdAt)}`;
              return (
                <span key={name} role="columnheader">
                  <a
                    class={`column ${phase.health}`}
                    href={objectHref("runs", namespace, name)}
                    title={label}
                    aria-label={label}
                  >
                    <span style={{ height: 3 + (37 * durations[at]!) / longest }} />
                    <PhaseIcon phase={phase} size={14} />
                  </a>
                </span>
              );
            })}
          </div>
        }
        row={(row) => (
          <div key={steps[row]} class="row" role="row" data-step={steps[row]}>
            <span role="rowheader">{steps[row]}</span>
            {runs.map((run) => (
              <span key={run.name} role="cell">
                <Square
                  phase={run.steps[row]!}
                  title={`${steps[row]} in ${run.name}`}
                  href={objectHref("runs", namespace, run.name, { step: steps[row] })}
                />
              </span>
            ))}
          </div>
        )}
      />
    </div>
  );
}

function Joins({ pipeline: { joins, namespace } }: { pipeline: Pipeline }) {
  return (
    <Card title="Joins that wait">
      <Table columns={["Key", "Succeeded", "Awaited", "Since"]} empty="No key is waiting.">
        {joins.map(({ key, at, succeeded, awaited }, row) => (
          <tr key={row}>
            <td>
              <code>{key}</code>
            </td>
            <td>
              <PipelineLinks namespace={namespace} names={succeeded} />
            </td>
            <td>
              <PipelineLinks namespace={namespace} names={awaited} />
            </td>
            <td class="muted">{at !== null && <Moment at={at} />}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Backfill({ backfill }: { backfill: NonNullable<Pipeline["backfill"]> }) {
  const { ticks, succeeded, failed, skipped } = backfill;
  return (
    <Card title="Backfill" aside={<PhaseBadge phase={backfill.phase} />}>
      <div class="stack padded">
        <p>
          From <code>{backfill.from}</code> to <code>{backfill.to}</code>
        </p>
        <Meter
          total={ticks}
          parts={[
            ["good", succeeded],
            ["bad", failed],
            ["idle", skipped],
          ]}
        />
        <p class="muted">
          Of {plural(ticks, "tick")}: {formatCount(succeeded)} succeeded, {formatCount(failed)} failed,{" "}
          {formatCount(skipped)} skipped.
        </p>
        {backfill.message && <p class="message">{backfill.message}</p>}
      </div>
    </Card>
  );
}

export function PipelineScreen({ namespace, name }: ObjectProps) {
  const { view: pipeline, problem } = useView("pipeline", { namespace, name });
  if (!pipeline) return <Missing problem={problem} />;
  const { nextTick, workers, dropped, params } = pipeline;
  const facts = (
    <>
      <span>{plural(pipeline.activeRuns, "active run")}</span>
      {nextTick !== null && (
        <span>
          next tick <Moment at={nextTick} />
        </span>
      )}
      {workers && (
        <span>
          workers: {workers.state}, {workers.ready} ready
        </span>
      )}
    </>
  );
  return (
    <div class="page">
      <ObjectHead section="pipelines" object={pipeline} phase={phaseOf(pipeline)} facts={facts}>
        <SuspendButton kind="pipeline" object={pipeline} />
        <StartButton pipeline={pipeline} />
      </ObjectHead>
      <Advice advice={pipeline.advice} />
      <Card
        title="Recent runs"
        aside={<a href={listHref("runs", { ns: namespace, pipeline: name })}>List them all</a>}
      >
        <RunGrid pipeline={pipeline} />
      </Card>
      <div class="cards">
        <Card title="Triggers">
          <div class="stack padded">
            <Triggers pipeline={pipeline} />
            {nextTick !== null && <p class="muted">The next tick is on {formatDate(nextTick)}.</p>}
            {dropped && (
              <p class="attention tinted message">
                {plural(dropped.count, "firing")} dropped. The last: {dropped.cause}
              </p>
            )}
          </div>
        </Card>
        {params && (
          <Card title="Params">
            <Table columns={["Name", "Type", "Default"]} empty="None">
              {params.map((param) => (
                <tr key={param.name}>
                  <th scope="row">{param.name}</th>
                  <td class="muted">{param.type}</td>
                  <td>
                    {param.required ? (
                      <span class="muted">required</span>
                    ) : (
                      <code class="message">{param.default}</code>
                    )}
                  </td>
                </tr>
              ))}
            </Table>
          </Card>
        )}
        {pipeline.triggers.some(({ kind }) => kind === "join") && <Joins pipeline={pipeline} />}
        {pipeline.backfill && <Backfill backfill={pipeline.backfill} />}
      </div>
    </div>
  );
}
