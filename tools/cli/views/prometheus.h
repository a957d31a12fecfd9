/* Statistics in Prometheus's text format. */
#ifndef CLI_VIEWS_PROMETHEUS_H
#define CLI_VIEWS_PROMETHEUS_H

#include <taskforge.h>

void cli_print_prometheus(const tf_stats *stats);

#endif
