#include "remote.h"

#include <unistd.h>

const char *remote_host(void)
{
    const int pid = getpid();
    return text("127.%d.%d.%d", 1 + (pid >> 16), (pid >> 8) & 255, pid & 255);
}

int remote_port(void)
{
    return 22000 + 2 * (getpid() % 4000);
}

void remote_credentials(const char *host)
{
    sh_ok("tf-cli tls init --host %s server-tls && tf-cli tls issue server-tls alice alice", host);
}

job *remote_listen(const char *prefix, const char *host)
{
    job *server = job_sh("exec %s tf-server --workers 2 --listen tls+tcp://%s:%d --tls server-tls",
                         prefix, host, remote_port());
    WAIT_UNTIL(!job_running(server) || server_pid() != 0);
    assert_string_equal(job_running(server) ? "" : job_err(server), "");
    return server;
}

job *remote_start(void)
{
    remote_credentials(remote_host());
    return remote_listen("", remote_host());
}

/* The home cannot be made, so nothing can fall back on a local server. */
const char *as_client_of(const char *host, const char *credentials)
{
    return text("export TASKFORGE_HOME=/dev/null/home TASKFORGE_SERVER=tls+tcp://%s:%d "
                "TASKFORGE_TLS=%s/%s;",
                host, remote_port(), test_work(), credentials);
}

const char *as_client(const char *credentials)
{
    return as_client_of(remote_host(), credentials);
}

const char *python(void)
{
    if (!file_exists("taskforge_pb2.py"))
        sh_ok("protoc -I " TF_SOURCE_DIR "/proto --python_out=. taskforge.proto");
    return "PYTHONPATH=.:" TF_SOURCE_DIR "/docs/examples /usr/bin/python3 -B";
}
