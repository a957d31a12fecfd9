/* tf-cli timeline. One test opens the page in Chromium; the others read the data in it. */
#include "support.h"

#include <inttypes.h>
#include <string.h>

#define MARKUP "</script><img src=x onerror=document.title=1><!--<script><b>"

/* Chromium's sandbox is not to be had as root or in a container, and the page is our own. */
static const json_t *visit(const char *page)
{
    sh_ok("cat %s " TF_SOURCE_DIR "/tests/views/visitor.html > visited.html", page);
    /* Neither root nor a user in a container can have it. */
    const bool has_sandbox = sh("((EUID)) && unshare --user true").status == 0;
    return parse_json(sh_ok("chromium --headless --disable-gpu --disable-quic --no-first-run "
                            "--disable-background-networking --disable-component-update "
                            "--disable-sync --user-data-dir=profile --window-size=1200,800 "
                            "%s --dump-dom \"file://$PWD/visited.html\" | "
                            "sed -n 's/^REPORT //p'",
                            has_sandbox ? "" : "--no-sandbox"));
}

/* The rows of a page. */
static const json_t *attempts_in(const char *page)
{
    const char *start = strstr(page, "{\"attempts\"");
    assert_non_null(start);
    const char *end = strstr(start, "</script>");
    assert_non_null(end);
    return field(parse_json(text("%.*s", (int)(end - start), start)), "attempts");
}

static const char *ids_for(const char *arguments)
{
    const char *ids = "";
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (attempts_in(sh_ok("tf-cli timeline %s -o -", arguments)), i, row)
        ids = text("%s%lld ", ids, json_integer_value(json_array_get(row, 0)));
    return trimmed(ids);
}

TEST(the_page_shows_lanes_outcomes_and_details_and_keeps_markup_as_text)
{
    server_start("--workers 2");
    gate_create("g");
    SUBMIT(.argv = ARGV("hold", "g"));
    gate_await("g", 1);
    assert_succeeds(SUBMIT(.argv = ARGV("sleep", "0.2")));
    await_result(SUBMIT(.argv = ARGV("sh", "-c", "sleep 0.1; exit 3", MARKUP), .label = MARKUP,
                        .retries = 1, .backoff_ms = 100));
    sh_ok("tf-cli cancel $(tf-cli submit --delay 1h -- true)");
    await_result(SUBMIT(.argv = ARGV("no-such-" MARKUP)));
    sh_ok("tf-cli timeline 1 2 3 3 4 5 -o page.html");

    const json_t *seen = visit("page.html");
    assert_contains(field_text(seen, "summary"), "5 tasks on 2 workers");
    assert_contains(field_text(seen, "legend"), "1 succeeded1 running1 cancelled2 failed");
    assert_string_equal(field_text(seen, "colours"), "succeeded,failed,running");
    assert_true(starts_with(field_text(seen, "slowest"), "1\t"));
    assert_contains(field_text(seen, "failed"), "\texit 3\t");
    assert_contains(field_text(seen, "failed"), MARKUP);

    const char *hovered = field_text(seen, "hovered");
    assert_contains(hovered, "Task 2: succeeded\nsleep 0.2\nwaited ");
    assert_contains(hovered, "Task 3, attempt 1: failed, exit 3\n" MARKUP "\n");
    assert_contains(hovered, "Task 3, attempt 2: failed");

    assert_string_not_equal(field_text(seen, "zoomed"), field_text(seen, "whole"));
    assert_string_equal(field_text(seen, "reset"), field_text(seen, "whole"));
    assert_string_equal(field_text(seen, "found"), "failed");
    assert_string_equal(field_text(seen, "title"), "TaskForge timeline");
    assert_int_equal(field_int(seen, "elements"), 0);
    assert_int_equal(field_int(seen, "requests"), 0);
}

TEST(refs_and_queues_choose_the_tasks)
{
    assert_string_equal(ids_for(""), "");
    sh_ok("tf-cli queue set other && tf-cli run --key k -- true && "
          "tf-cli run --queue other -- true");
    tf_batch batch;
    assert_ok(tf_batch_open(client(), 0, &batch));
    SUBMIT(.argv = ARGV("true"), .batch = batch.id);
    SUBMIT(.argv = ARGV("true"), .batch = batch.id);
    assert_string_equal(ids_for(""), "1 2 3 4");
    assert_string_equal(ids_for("--queue other"), "2");
    assert_string_equal(ids_for(text("key:k batch:%" PRIu64, batch.id)), "1 3 4");
}

TEST(random_bytes_in_a_task_never_end_the_data_early)
{
    static const char *const pieces[] = {
        "</script>",    "<!--",     "<script",          "\"", "\\", "\n", "\xff",
        "\xe2\x80\xa8", "\xe2\x80", "\xf0\x9f\x99\x82", "%s", "]"};
    rng generator = rng_seeded(8);
    const size_t count = 40;
    for (size_t i = 0; i < count; i++) {
        const char *word = "x";
        for (uint32_t left = rng_below(&generator, 250); left > 0; left--)
            word = text("%s%s", word, pieces[rng_below(&generator, COUNT_OF(pieces))]);
        SUBMIT(.argv = ARGV("true", word), .label = word, .env = ARGV("TOKEN=hunter2"));
    }
    const char *page = sh_ok("tf-cli timeline -o -");
    assert_int_equal(json_array_size(attempts_in(page)), count);
    assert_int_equal(occurrences(page, "<script"), 2);
    assert_lacks(page, "<!--");
    assert_lacks(page, "hunter2");
}

TEST(a_failure_names_its_cause_and_leaves_an_earlier_page)
{
    file_write("page.html", "earlier");
    assert_contains(assert_exit(sh("tf-cli timeline 99 -o page.html"), 125).err, "99");
    assert_contains(assert_exit(sh("tf-cli timeline batch:99 -o page.html"), 125).err, "99");
    assert_contains(assert_exit(sh("tf-cli timeline --queue nil -o page.html"), 125).err, "nil");
    assert_exit(sh("tf-cli timeline nonsense -o page.html"), 2);
    assert_exit(sh("tf-cli timeline"), 2);
    assert_string_equal(file_text("page.html"), "earlier");
    assert_contains(assert_exit(sh("tf-cli timeline -o no/page.html"), 125).err, "no/page.html");
    assert_contains(assert_exit(sh("tf-cli timeline -o /dev/full"), 125).err, "No space");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(the_page_shows_lanes_outcomes_and_details_and_keeps_markup_as_text),
        CASE(refs_and_queues_choose_the_tasks),
        CASE(random_bytes_in_a_task_never_end_the_data_early),
        CASE(a_failure_names_its_cause_and_leaves_an_earlier_page),
    };
    return RUN_TESTS(tests, argc, argv);
}
