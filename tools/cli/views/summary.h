/* The words that `stats` and `top` both use for a server and its queues. */
#ifndef CLI_VIEWS_SUMMARY_H
#define CLI_VIEWS_SUMMARY_H

#include "common/units.h"

#include <taskforge.h>

/* One safe line each, which the caller frees. */
char *cli_server_summary(const tf_stats *stats);
char *cli_counts_summary(const tf_stats *stats);
char *cli_queue_remark(const tf_queue_info *queue); /* empty if all is well */

/* Such as "3/10". Returns `text`. */
const char *cli_show_share(uint64_t part, uint64_t whole, char text[CLI_UNIT_SIZE]);

#endif
