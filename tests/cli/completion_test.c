/* Presses Tab in real shells. */
#include "helpers.h"

/* What is typed before Tab, and the words that the line then holds. */
static const char *const cases[][2] = {
    {"sub", "submit"},
    {"queue pau", "queue pause"},
    {"help exit-", "help exit-codes"},
    {"completion z", "completion zsh"},
    {"run --merge", "run --merge-output"},
    {"list --state succ", "list --state succeeded"},
    {"list --state=canc", "list --state=cancelled"},
    {"submit --queue down", "submit --queue downloads"},
    {"resource remove lic", "resource remove licence"},
    {"status ", "status 1"},
    {"wait key:nig", "wait key:nightly build"},
    {"key state nig", "key state nightly build"},
    {"run --stdin rec", "run --stdin records.txt"},
    {"run --cwd pro", "run --cwd project"},
    {"run --label x -- uniquely-na", "run --label x -- uniquely-named"},
    {"run cat rec", "run cat records.txt"},
};

/* A stand-in on PATH notes the command line that Enter runs, and passes completion on. That gives
 * a server half a second and then offers nothing, so the stand-in asks again. */
static void prepare(void)
{
    sh_ok("tf-cli queue set downloads && tf-cli resource set licence --amount 1 && "
          "tf-cli run --key 'nightly build' -- true && mkdir bin project && touch records.txt "
          "progress");
    file_write_script("bin/uniquely-named", "#!/bin/sh\n");
    file_write_script("bin/tf-cli",
                      text("#!/bin/sh\nif [ $1 = __complete ]; then\n"
                           "  for _ in 1 2 3 4 5 6 7 8; do\n"
                           "    offers=$('%s/tf-cli' \"$@\"); [ \"$offers\" = words ] || break\n"
                           "  done\n"
                           "  exec printf '%%s\\n' \"$offers\"\nfi\n"
                           "echo \"$*\" | sed 's,/$,,' >> entered\n",
                           TF_BIN_DIR));
}

static void assert_completes(const char *shell, const char *set_up)
{
    prepare();
    job *session = job_on_terminal("PATH=$PWD/bin:$PATH TERM=dumb exec %s", shell);
    job_type(session, text("%s; touch ready\n", set_up));
    WAIT_UNTIL(file_exists("ready"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        job_type(session, text("tf-cli %s\t\n", cases[i][0]));
        WAIT_UNTIL((job_out(session), file_lines("entered") > i));
        assert_string_equal(lines_of(file_text("entered"))[i], cases[i][1]);
    }
    job_type(session, "exit\n");
    job_wait(session);
}

TEST(bash_completes)
{
    assert_completes("bash --norc -i", "source <('" TF_BIN_DIR "/tf-cli' completion bash)");
}

TEST(bash_completes_beside_the_bash_completion_package)
{
    assert_completes("bash --norc -i", "source /usr/share/bash-completion/bash_completion; "
                                       "source <('" TF_BIN_DIR "/tf-cli' completion bash)");
}

TEST(zsh_completes)
{
    assert_completes("zsh -f -i", "fpath=('" TF_SOURCE_DIR "/tools/cli/shell' $fpath); "
                                  "autoload compinit; compinit -uD");
}

TEST(fish_completes)
{
    assert_completes("fish --no-config -i", "'" TF_BIN_DIR "/tf-cli' completion fish | source");
}

TEST(completion_starts_no_server)
{
    assert_string_equal(sh_ok("tf-cli __complete status ''"), "words\n");
    assert_false(file_exists(text("%s/store.db", test_home())));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(bash_completes),
        CASE(bash_completes_beside_the_bash_completion_package),
        CASE(zsh_completes),
        CASE(fish_completes),
        CASE(completion_starts_no_server),
    };
    return RUN_TESTS(tests, argc, argv);
}
