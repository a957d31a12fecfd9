/* What waits for what: dependencies and batches. store.h has the rules.
 *
 * An edge lasts until its source has ended in the way that it asks for. One whose source failed
 * stays, so that a retry can find the tasks that were skipped; so does one from a batch to a task
 * that has ended. An edge into a batch stands for a task that the batch joined by key. */
#ifndef TF_STORE_GRAPH_H
#define TF_STORE_GRAPH_H

#include "store/store.h"

/* A task's id, or the negative of a batch's. */
typedef int64_t tf_node;

static inline tf_node tf_batch_node(uint64_t batch)
{
    return -(tf_node)batch;
}

typedef struct tf_edge {
    tf_node source;
    tf_node target;
    bool any;        /* the source need only end */
    uint64_t record; /* the source's, in a batch that joined it */
} tf_edge;

typedef TF_ARRAY(tf_edge) tf_edge_list;

/* False if it was there already. */
bool tf_store_add_edge(tf_store *store, tf_edge edge);
void tf_store_delete_edge(tf_store *store, tf_edge edge);

/* For the edges from a task to tasks. */
void tf_store_move_edges(tf_store *store, tf_node source, tf_node new_source);
void tf_store_delete_edges_from(tf_store *store, tf_node source);

/* Both replace the contents of `edges`. The first gives those into batches first. */
void tf_store_edges_from(tf_store *store, tf_node source, tf_edge_list *edges);
void tf_store_edges_to(tf_store *store, tf_node target, uint32_t limit, tf_edge_list *edges);
/* As tf_store_edges_from(), for targets below `below`, which is 0 for the batches alone. */
void tf_store_first_edges_from(tf_store *store, tf_node source, tf_node below, uint32_t limit,
                               tf_edge_list *edges);

/* Whether it has an edge to a batch or to a task that is queued. */
bool tf_store_is_awaited(tf_store *store, tf_node source);

void tf_store_each_edge_count(tf_store *store,
                              void (*visit)(uint64_t task, uint32_t edges, void *user), void *user);

/* Whether `to` is `from`, or waits for it by way of edges and batches. */
bool tf_store_reaches(tf_store *store, tf_node from, tf_node to);

typedef struct tf_batch_row {
    uint64_t id;
    Tf__Batch__Phase phase;
    bool own_queue;
    uint64_t records;
    uint64_t unfinished;
    uint64_t unsuccessful;
} tf_batch_row;

uint64_t tf_store_add_batch(tf_store *store, bool own_queue);
bool tf_store_find_batch(tf_store *store, uint64_t id, tf_batch_row *row);
void tf_store_update_batch(tf_store *store, const tf_batch_row *row);
void tf_store_add_member(tf_store *store, uint64_t batch, uint64_t record, uint64_t task);
/* Whether one of its tasks with an id above `after` was made by a retry. */
bool tf_store_batch_has_retry(tf_store *store, uint64_t batch, uint64_t after);
/* Appends its own tasks and those that it joined. */
void tf_store_batch_members(tf_store *store, uint64_t batch, tf_id_list *ids);
void tf_store_open_batches(tf_store *store, tf_id_list *ids);

/* Lists the ended batches, from `first` to `last`, whose tasks are all pruned. */
void tf_store_empty_batches(tf_store *store, uint64_t first, uint64_t last, tf_id_list *ids);
void tf_store_delete_batch(tf_store *store, uint64_t id);

#endif
