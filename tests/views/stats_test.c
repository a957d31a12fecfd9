/* tf-cli stats, in its three forms. */
#include "support.h"

#include <string.h>

/* In "default": 1 running, 2 waiting, 3 succeeded, 1 failed, 1 cancelled and 1 refused. */
static job *start_busy_server(void)
{
    job *server = server_start("--workers 1 --capacity 2");
    for (int i = 0; i < 3; i++)
        assert_succeeds(submit_sh("true"));
    await_result(submit_sh("sleep 0.2; exit 1"));
    gate_create("g");
    SUBMIT(.argv = ARGV("hold", "g"));
    gate_await("g", 1);
    sh_ok("tf-cli cancel $(tf-cli submit -- true)");
    sh_ok("tf-cli submit -- true && tf-cli submit -- true");
    assert_exit(sh("tf-cli submit -- true"), 75);
    sh_ok("tf-cli queue set idle --workers 3 && tf-cli queue pause idle");
    sh_ok("tf-cli resource set licence --amount 7");
    WAIT_UNTIL(stats_now()->counts.running == 1);
    return server;
}

static void assert_counts(const json_t *object)
{
    assert_int_equal(field_int(object, "queued"), 2);
    assert_int_equal(field_int(object, "running"), 1);
    assert_int_equal(field_int(object, "succeeded"), 3);
    assert_int_equal(field_int(object, "failed"), 1);
    assert_int_equal(field_int(object, "cancelled"), 1);
    assert_int_equal(field_int(object, "refused"), 1);
}

static const json_t *queue_named(const json_t *stats, const char *name)
{
    size_t i = 0;
    const json_t *queue = NULL;
    json_array_foreach (field(stats, "queues"), i, queue) {
        if (strcmp(field_text(queue, "name"), name) == 0)
            return queue;
    }
    FAIL("no queue %s", name);
}

TEST(json_has_the_pid_the_counts_and_the_latencies)
{
    const job *server = start_busy_server();
    const char *line = sh_ok("tf-cli stats --json");
    assert_int_equal(occurrences(line, "\n"), 1);
    const json_t *stats = parse_json(line);
    assert_int_equal(field_int(stats, "pid"), job_pid(server));
    assert_counts(stats);

    const json_t *busy = queue_named(stats, "default");
    assert_counts(busy);
    assert_int_equal(field_int(busy, "capacity"), 2);
    const json_t *run = field(busy, "run_seconds");
    assert_int_equal(field_int(run, "count"), 4);
    assert_in_range((uint64_t)(json_real_value(field(run, "max")) * 1000), 180, PATIENCE_MS);

    const json_t *idle = queue_named(stats, "idle");
    assert_true(json_is_true(field(idle, "paused")));
    assert_true(field_is_null(field(idle, "wait_seconds"), "p50"));
    assert_int_equal(field_int(json_array_get(field(stats, "resources"), 0), "amount"), 7);
}

TEST(the_table_shows_depth_against_capacity)
{
    start_busy_server();
    const char *table = sh_ok("tf-cli stats | tr -s ' '");
    assert_contains(table, "2 queued, 1 running, 3 succeeded, 1 failed, 1 cancelled\n");
    assert_contains(table, "\ndefault 1/1 2/2 3 1 1 1 ");
    assert_contains(table, "\nidle 0/3 0/1000000 0 0 0 0 paused\n");
    assert_contains(table, "\ndefault run 4 ");
}

TEST(metrics_pass_promtool_and_hold_the_counts)
{
    sh_ok("tf-server --background && tf-cli stats --prometheus | promtool check metrics");
    sh_ok("tf-cli shutdown");
    start_busy_server();
    const char *metrics = sh_ok("tf-cli stats --prometheus | tee metrics");
    sh_ok("promtool check metrics < metrics");
    assert_contains(metrics, "\ntaskforge_tasks{state=\"succeeded\"} 3\n");
    assert_contains(metrics, "\ntaskforge_queue_tasks{queue=\"default\",state=\"queued\"} 2\n");
    assert_contains(metrics, "\ntaskforge_queue_capacity{queue=\"default\"} 2\n");
    assert_contains(metrics, "\ntaskforge_queue_refused_total{queue=\"default\"} 1\n");
    assert_contains(metrics, "\ntaskforge_queue_paused{queue=\"idle\"} 1\n");
    assert_contains(metrics, "\ntaskforge_queue_run_seconds_count{queue=\"default\"} 4\n");
    assert_contains(metrics, "_run_seconds{queue=\"idle\",quantile=\"0.5\"} NaN\n");
    assert_contains(metrics, "\ntaskforge_resource_amount{resource=\"licence\"} 7\n");
}

TEST(a_name_that_would_break_a_label_cannot_be_made)
{
    assert_int_not_equal(sh("tf-cli queue set 'a\"b'").status, 0);
    assert_int_not_equal(sh("tf-cli resource set 'a\\b' --amount 1").status, 0);
}

TEST(two_formats_at_once_are_wrong_usage)
{
    assert_exit(sh("tf-cli stats --json --prometheus"), 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(json_has_the_pid_the_counts_and_the_latencies),
        CASE(the_table_shows_depth_against_capacity),
        CASE(metrics_pass_promtool_and_hold_the_counts),
        CASE(a_name_that_would_break_a_label_cannot_be_made),
        CASE(two_formats_at_once_are_wrong_usage),
    };
    return RUN_TESTS(tests, argc, argv);
}
