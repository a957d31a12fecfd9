/* What a large output costs the server and the runner. */
#include "common.h"

#include <stdlib.h>

enum { MOST_MEMORY_KIB = 32 * 1024, MOST_READ_BYTES = 4 << 20 };

static uint64_t bytes_read_by(pid_t pid)
{
    return strtoull(sh_ok("sed -n 's/^rchar: //p' /proc/%d/io", pid), NULL, 10);
}

TEST(neither_server_nor_runner_holds_it_and_a_tail_reads_only_its_end)
{
    const pid_t server = job_pid(server_start("--workers 1"));
    assert_succeeds(submit_sh("echo $PPID > runner; yes | head -c 128M; echo last"));
    assert_in_range(process_figure(pid_from_file("runner"), "VmHWM"), 1, MOST_MEMORY_KIB);

    const uint64_t before = bytes_read_by(server);
    assert_string_equal(sh_ok("tf-cli logs --tail 2 1"), "y\nlast\n");
    assert_in_range(bytes_read_by(server) - before, 1, MOST_READ_BYTES);

    assert_string_equal(sh_ok("tf-cli logs 1 | wc -c"), text("%d\n", (128 << 20) + 5));
    assert_in_range(process_figure(server, "VmHWM"), 1, MOST_MEMORY_KIB);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(neither_server_nor_runner_holds_it_and_a_tail_reads_only_its_end),
    };
    return RUN_TESTS(tests, argc, argv);
}
