/* Ids are given in order and never again, so the highest one tells a task that has been pruned from
 * one that never was. Any thread may call. */
#ifndef TF_QUERY_TASK_ID_H
#define TF_QUERY_TASK_ID_H

#include "model/call.h"

/* Refuses an id that no task has had. If it passes and has no row, its task has been pruned. */
bool tf_task_id_check(uint64_t id, uint64_t last_task, Tf__Status *status, tf_arena *arena);

#endif
