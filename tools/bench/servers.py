"""TaskForge servers in temporary homes."""

import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from figures import BenchError
from lab import TRUE, WORKERS
from shell import Shell, Word

ROOMY = 10_000_000
HELD = "held"
WARM = "warm"


@dataclass(frozen=True)
class Server:
    shell: Shell  # its commands reach this server
    home: Path
    pid: int

    def with_env(self, **variables: str) -> "Server":
        return replace(self, shell=self.shell.with_env(**variables))

    def cli(self, *argv: Word) -> str:
        return self.shell.run("tf-cli", *argv)

    def count(self, state: str) -> int:
        return int(json.loads(self.cli("stats", "--json"))[state])

    def rate(self, count: int, *options: Word, command: Sequence[Word] = (TRUE,)) -> float:
        """Tasks a second through the library. The options are those of bench-tasks."""
        return count / self.shell.seconds("bench-tasks", "-n", count, *options, "--", *command)

    def add_held_queue(self, name: str = HELD) -> None:
        self.cli("queue", "set", name, "--capacity", ROOMY)
        self.cli("queue", "pause", name)

    def add_warm_queue(self, name: str = WARM, window: int = 32,
                       program: Sequence[Word] = ("bench-worker",)) -> None:
        self.cli("queue", "set", name, "--workers", WORKERS, "--capacity", ROOMY,
                 "--window", window, "--worker", "--", *program)

    def add_queues(self, count: int) -> None:
        """q0, q1 and so on, with one worker each."""
        names = self.shell.new_file(f"q{index}" for index in range(count))
        self.shell.spawn(["tf-cli", "queue", "set", "{}", "--workers", 1], names, WORKERS)

    def store(self, count: int, *options: Word) -> float:
        """Like rate(), for tasks that are to stay waiting."""
        return self.rate(count, "-g", "stored", "-b", 10_000, *options)

    def endless_command(self) -> list[Word]:
        """It ends with the server, so that a crash leaves nothing behind."""
        return ["tail", "-f", "/dev/null", f"--pid={self.pid}", "-s", 5]

    def disk_bytes(self) -> int:
        return int(self.shell.run("du", "-sB1", self.home).split()[0])


@contextmanager
def server(shell: Shell, *options: Word, home: Path | None = None, workers: int = WORKERS,
           program: Sequence[Word] = ("tf-server",)) -> Iterator[Server]:
    """A foreground server that has answered once. It has to live until the block ends."""
    home = home or shell.subfolder().folder
    shell = shell.with_env(TASKFORGE_HOME=str(home))
    with shell.start(*program, "--home", home, "--workers", workers, *options) as process:
        process.wait_until((home / "calls.sock").exists)
        running = Server(shell, home, process.handle.pid)
        try:
            running.cli("stats")
            yield running
        except BenchError:
            if process.handle.poll() is not None:
                process.finish()  # A crash is the cause, and a better message.
            raise
        finally:
            running.cli("shutdown", "--now")
        process.finish()


def free_port() -> int:
    """A loopback port that is free, as is the one after it."""
    while True:
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            port: int = first.getsockname()[1]
            with suppress(OSError, OverflowError):
                second.bind(("127.0.0.1", port + 1))
                return port


@contextmanager
def tls_server(shell: Shell) -> Iterator[tuple[Server, Server]]:
    """One server, as a local client and as a remote one on loopback reach it."""
    keys = shell.subfolder().folder
    shell.run("tf-cli", "tls", "init", "--host", "localhost", keys / "server")
    shell.run("tf-cli", "tls", "issue", keys / "server", "bench", keys / "client")
    url = f"tls+tcp://localhost:{free_port()}"
    with server(shell, "--listen", url, "--tls", keys / "server") as local:
        remote = shell.with_env(TASKFORGE_SERVER=url, TASKFORGE_TLS=str(keys / "client"))
        yield local, replace(local, shell=remote)
