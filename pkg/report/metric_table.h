#pragma once

#include "report/metrics.h"

enum { MOST_BUCKETS = 12 };

typedef enum { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM } MetricType;

typedef struct {
    const char *name;
    MetricType type;
    MetricLabels labels; // their names
    const char *help;
    const double *buckets; // upper bounds, ending in 0
} MetricInfo;

const MetricInfo *metric_info(Metric metric);
