/* Clients that use nothing of libtaskforge, as docs/protocol.md describes them. */
#include "remote.h"

static void assert_example_works(const char *setting)
{
    const char *out = sh_ok("%s %s " TF_SOURCE_DIR "/docs/examples/client.py", setting, python());
    assert_contains(out, "task 1 succeeded\n");
    assert_contains(out, "task 2 cancelled\n");
    assert_contains(out, "task 1 printed b'hello\\n'\n");
    assert_int_equal(task_now(2)->result.state, TF_CANCELLED);
}

TEST(the_python_example_submits_subscribes_and_cancels)
{
    server_start("");
    assert_example_works("");
}

TEST(the_python_example_works_over_tls)
{
    remote_start();
    assert_example_works(as_client("alice"));
}

TEST(nngcat_receives_the_completions_of_one_queue)
{
    sh_ok("tf-cli queue set mine");
    job *listener = job_sh("exec nngcat --sub --dial \"ipc://$TASKFORGE_HOME/events.sock\" "
                           "--subscribe done/mine/ --quoted");
    WAIT_UNTIL(contains(job_out(listener), "\"done/mine/\\n") ||
               assert_exit(sh("tf-cli run -- true && tf-cli run --queue mine -- true"), 0).status);
    assert_lacks(job_out(listener), "done/default/");
    assert_lacks(job_out(listener), "beat/");
}

TEST(the_page_covers_every_method)
{
    const char *page = file_text(TF_SOURCE_DIR "/docs/protocol.md");
    char **methods =
        lines_of(sh_ok("grep -oP '^ *rpc \\K\\w+' " TF_SOURCE_DIR "/proto/taskforge.proto"));
    for (; *methods; methods++)
        assert_contains(page, text("`%s`", *methods));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(the_python_example_submits_subscribes_and_cancels),
        CASE(the_python_example_works_over_tls),
        CASE(nngcat_receives_the_completions_of_one_queue),
        CASE(the_page_covers_every_method),
    };
    return RUN_TESTS(tests, argc, argv);
}
