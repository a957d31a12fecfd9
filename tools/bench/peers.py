"""The floors and the other tools that TaskForge is measured against."""

import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from figures import Contender, Unit, require
from lab import TRUE, WORKERS
from procfs import must_start
from servers import free_port
from shell import Shell, Word


def spawn_floor(shell: Shell, count: int, command: Sequence[Word] = (TRUE,),
                threads: int = WORKERS) -> Contender:
    return Contender(f"`posix_spawn` loop, {threads} threads ({count:,})", Unit.RATE,
                     lambda: count / shell.spawn(command, count, threads).seconds)


def xargs(jobs: int, records: Path, *command: Word) -> list[Word]:
    return ["xargs", "-a", records, "-d", r"\n", f"-P{jobs}", "-n1", *command]


def gnu_parallel(jobs: int, records: Path, *command: Word) -> list[Word]:
    return ["parallel", "--will-cite", "-a", records, f"-j{jobs}", *command]


@contextmanager
def nng_server(shell: Shell) -> Iterator[str]:
    """The minimal server, and its address for bench-nng-client."""
    folder = shell.subfolder().folder
    url = f"ipc://{folder}/socket"
    with shell.start("bench-nng-server", url, folder / "log") as process:
        process.wait_until((folder / "socket").exists)
        shell.run("bench-nng-client", url, "write", 1)
        yield url


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def beanstalkd(shell: Shell, jobs: int, window: int, *flags: str) -> Contender:
    """Puts alone at a window of 0, and otherwise put, reserve and delete."""
    def measure() -> float:
        port, log = free_port(), shell.subfolder().folder
        with shell.start("beanstalkd", "-l", "127.0.0.1", "-p", port, "-b", log, *flags) as process:
            process.wait_until(lambda: accepts(port))
            seconds = shell.seconds("bench-beanstalk", port, jobs, window)
        require(any(log.glob("binlog.*")), "beanstalkd kept no log")
        return jobs / seconds

    work = f"window {window}" if window else "pipelined puts"
    return Contender(f"`{' '.join(['beanstalkd -b', *flags])}`, {work} ({jobs:,})", Unit.RATE,
                     measure, "beanstalkd")


def task_spooler_seconds(shell: Shell, count: int, command: Sequence[Word], threads: int,
                         until_done: bool) -> float:
    """Times `count` calls of tsp on a new server. It remembers 1,000 jobs at most."""
    shell = shell.with_env(TS_SOCKET=str(shell.subfolder().folder / "socket"))
    shell.run("tsp", "-S", WORKERS)
    try:
        with must_start(count, "task-spooler"):
            seconds = shell.spawn(["tsp", *command], count, threads).seconds
            start = time.monotonic()
            for last in range(count - WORKERS, count):
                shell.run("tsp", "-w", last)
            rest = time.monotonic() - start
        jobs = [line.split() for line in shell.run("tsp", "-l").splitlines()[1:]]
        succeeded = sum(job[1] == "finished" and job[3] == "0" for job in jobs)
        require(succeeded == count, f"task-spooler finished {succeeded} of {count} jobs")
    finally:
        shell.run("tsp", "-K")
    return seconds + rest if until_done else seconds
