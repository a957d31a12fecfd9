#include "store/graph.h"

#include "store/sql.h"

static uint64_t write_edge(tf_store *store, const char *sql, tf_edge edge)
{
    return tf_sql_write(store, sql,
                        SQL_ARGS(SQL_INT(edge.source), SQL_INT(edge.target), SQL_INT(edge.any),
                                 SQL_INT(edge.record)));
}

bool tf_store_add_edge(tf_store *store, tf_edge edge)
{
    return write_edge(store, "INSERT OR IGNORE INTO edge VALUES(?, ?, ?, ?)", edge) > 0;
}

void tf_store_delete_edge(tf_store *store, tf_edge edge)
{
    write_edge(store, "DELETE FROM edge WHERE source = ? AND target = ? AND any = ?", edge);
}

void tf_store_move_edges(tf_store *store, tf_node source, tf_node new_source)
{
    tf_sql_write(store, "UPDATE OR REPLACE edge SET source = ? WHERE source = ? AND target > 0",
                 SQL_ARGS(SQL_INT(new_source), SQL_INT(source)));
}

void tf_store_delete_edges_from(tf_store *store, tf_node source)
{
    tf_sql_write(store, "DELETE FROM edge WHERE source = ? AND target > 0",
                 SQL_ARGS(SQL_INT(source)));
}

static void read_edges(tf_store *store, sqlite3_stmt *rows, tf_edge_list *edges)
{
    edges->count = 0;
    while (tf_sql_next(store, rows))
        TF_PUSH(edges, (tf_edge){.source = sqlite3_column_int64(rows, 0),
                                 .target = sqlite3_column_int64(rows, 1),
                                 .any = sqlite3_column_int(rows, 2),
                                 .record = tf_sql_unsigned(rows, 3)});
}

void tf_store_edges_from(tf_store *store, tf_node source, tf_edge_list *edges)
{
    read_edges(store,
               tf_sql_query(
                   store,
                   "SELECT source, target, any, record FROM edge WHERE source = ? ORDER BY target",
                   SQL_ARGS(SQL_INT(source))),
               edges);
}

void tf_store_edges_to(tf_store *store, tf_node target, uint32_t limit, tf_edge_list *edges)
{
    read_edges(store,
               tf_sql_query(store,
                            "SELECT source, target, any, record FROM edge WHERE target = ? LIMIT ?",
                            SQL_ARGS(SQL_INT(target), SQL_INT(limit))),
               edges);
}

void tf_store_first_edges_from(tf_store *store, tf_node source, tf_node below, uint32_t limit,
                               tf_edge_list *edges)
{
    read_edges(store,
               tf_sql_query(store,
                            "SELECT source, target, any, record FROM edge"
                            " WHERE source = ? AND target < ? ORDER BY target LIMIT ?",
                            SQL_ARGS(SQL_INT(source), SQL_INT(below), SQL_INT(limit))),
               edges);
}

bool tf_store_is_awaited(tf_store *store, tf_node source)
{
    return tf_sql_number(store,
                         "SELECT 1 FROM edge LEFT JOIN task ON id = target"
                         " WHERE source = ? AND (target < 0 OR state = 1)",
                         SQL_ARGS(SQL_INT(source)));
}

void tf_store_each_edge_count(tf_store *store,
                              void (*visit)(uint64_t task, uint32_t edges, void *user), void *user)
{
    sqlite3_stmt *rows = tf_sql_query(store,
                                      "SELECT target, count(*) FROM task CROSS JOIN edge"
                                      " ON target = id WHERE state = 1 AND EXISTS"
                                      " (SELECT 1 FROM edge) GROUP BY id",
                                      SQL_NO_ARGS);
    while (tf_sql_next(store, rows))
        visit(tf_sql_unsigned(rows, 0), (uint32_t)tf_sql_unsigned(rows, 1), user);
}

bool tf_store_reaches(tf_store *store, tf_node from, tf_node to)
{
    if (from == to)
        return true;
    /* Nearly always nothing waits for a batch that is still open, and this is the cheaper test. */
    if (from < 0 &&
        !tf_sql_number(store, "SELECT 1 FROM edge WHERE source = ?", SQL_ARGS(SQL_INT(from))))
        return false;
    return tf_sql_number(store,
                         "WITH RECURSIVE reached(node) AS (VALUES(?)"
                         " UNION SELECT target FROM reached JOIN edge ON source = node"
                         " UNION SELECT -batch FROM reached JOIN task ON id = node WHERE batch > 0)"
                         " SELECT 1 FROM reached WHERE node = ?",
                         SQL_ARGS(SQL_INT(from), SQL_INT(to))) != 0;
}

uint64_t tf_store_add_batch(tf_store *store, bool own_queue)
{
    const uint64_t added = tf_sql_write(store, "INSERT INTO batch VALUES(NULL, 0, ?, 0, 0, 0)",
                                        SQL_ARGS(SQL_INT(own_queue)));
    return added ? (uint64_t)sqlite3_last_insert_rowid(store->db) : 0;
}

bool tf_store_find_batch(tf_store *store, uint64_t id, tf_batch_row *row)
{
    sqlite3_stmt *rows = tf_sql_query(
        store, "SELECT phase, own_queue, records, unfinished, unsuccessful FROM batch WHERE id = ?",
        SQL_ARGS(SQL_INT(id)));
    if (!tf_sql_next(store, rows))
        return false;
    *row = (tf_batch_row){.id = id,
                          .phase = (Tf__Batch__Phase)sqlite3_column_int(rows, 0),
                          .own_queue = sqlite3_column_int(rows, 1),
                          .records = tf_sql_unsigned(rows, 2),
                          .unfinished = tf_sql_unsigned(rows, 3),
                          .unsuccessful = tf_sql_unsigned(rows, 4)};
    tf_sql_done(rows);
    return true;
}

void tf_store_update_batch(tf_store *store, const tf_batch_row *row)
{
    tf_sql_write(
        store,
        "UPDATE batch SET phase = ?, records = ?, unfinished = ?, unsuccessful = ? WHERE id = ?",
        SQL_ARGS(SQL_INT(row->phase), SQL_INT(row->records), SQL_INT(row->unfinished),
                 SQL_INT(row->unsuccessful), SQL_INT(row->id)));
}

void tf_store_add_member(tf_store *store, uint64_t batch, uint64_t record, uint64_t task)
{
    tf_sql_write(store, "INSERT OR IGNORE INTO member VALUES(?, ?, ?)",
                 SQL_ARGS(SQL_INT(batch), SQL_INT(record), SQL_INT(task)));
}

bool tf_store_batch_has_retry(tf_store *store, uint64_t batch, uint64_t after)
{
    return tf_sql_number(store,
                         "SELECT 1 FROM member CROSS JOIN task ON task.id = member.task"
                         " WHERE member.batch = ? AND member.task > ? AND retry_of > 0",
                         SQL_ARGS(SQL_INT(batch), SQL_INT(after)));
}

static void read_ids(tf_store *store, sqlite3_stmt *rows, tf_id_list *ids)
{
    while (tf_sql_next(store, rows))
        TF_PUSH(ids, tf_sql_unsigned(rows, 0));
}

void tf_store_batch_members(tf_store *store, uint64_t batch, tf_id_list *ids)
{
    read_ids(
        store,
        tf_sql_query(store, "SELECT task FROM member WHERE batch = ?", SQL_ARGS(SQL_INT(batch))),
        ids);
}

void tf_store_open_batches(tf_store *store, tf_id_list *ids)
{
    read_ids(store, tf_sql_query(store, "SELECT id FROM batch WHERE phase = 0", SQL_NO_ARGS), ids);
}

void tf_store_empty_batches(tf_store *store, uint64_t first, uint64_t last, tf_id_list *ids)
{
    read_ids(store,
             tf_sql_query(store,
                          "SELECT id FROM batch WHERE id BETWEEN ? AND ? AND phase != 0"
                          " AND NOT EXISTS (SELECT 1 FROM member CROSS JOIN task"
                          " ON task.id = member.task WHERE member.batch = batch.id)",
                          SQL_ARGS(SQL_INT(first), SQL_INT(last))),
             ids);
}

void tf_store_delete_batch(tf_store *store, uint64_t id)
{
    tf_sql_write(store, "DELETE FROM member WHERE batch = ?", SQL_ARGS(SQL_INT(id)));
    tf_sql_write(store, "DELETE FROM batch WHERE id = ?", SQL_ARGS(SQL_INT(id)));
}
