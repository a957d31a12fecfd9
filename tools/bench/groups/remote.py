"""Remote clients, and how many runners one server can feed."""

from collections.abc import Iterator

import procfs
from figures import AtLeast, Contender, Figure, Row, Unit, require
from jobs import Job, numbers, tf_map
from lab import TRUE, WORKERS, Lab
from servers import Server, server, tls_server


def tls(lab: Lab) -> Iterator[Row]:
    count = lab.size(5000)
    job = Job(numbers(count))
    with tls_server(lab.shell) as (local, remote):
        over_tls, direct = lab.interleave(*(
            job.tool(name, each.shell, count, lambda lines: tf_map(lines, "-j", WORKERS, TRUE))
            for name, each in (("`map` over TLS on loopback", remote), ("local `map`", local))))
    yield Row(over_tls, direct, AtLeast(0.9))


def start_runners(running: Server, count: int) -> None:
    """Holds a task on every worker until each has its runner."""
    with running.shell.start("bench-tasks", "-n", count, "--", *running.endless_command()) as load:
        load.wait_until(lambda: running.count("running") == count)
    running.cli("cancel", "--all")


def runners(lab: Lab) -> Iterator[Row]:
    workers, count = lab.size(256), lab.size(5000, least=1000)
    with server(lab.shell, workers=workers) as running:
        start_runners(running, workers)

        def cpu_per_task() -> float:
            before = procfs.cpu_seconds(running.pid)
            running.rate(count)
            require(len(procfs.children(running.pid)) == workers, "not every runner is up")
            return (procfs.cpu_seconds(running.pid) - before) / count

        [cpu] = lab.interleave(Contender(
            f"server CPU per task with {workers} runners ({count:,})", Unit.TIME, cpu_per_task))
    yield Row(cpu)
    yield Row(Figure("estimate: cores that one server CPU keeps busy with 100 ms tasks",
                     Unit.COUNT, [0.1 / sample for sample in cpu.samples]))
