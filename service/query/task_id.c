#include "query/task_id.h"

#include <inttypes.h>

bool tf_task_id_check(uint64_t id, uint64_t last_task, Tf__Status *status, tf_arena *arena)
{
    return (id && id <= last_task) || tf_status_set(status, arena, TF__STATUS__CODE__NOT_FOUND,
                                                    "there is no task %" PRIu64, id);
}
