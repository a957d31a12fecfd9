"""Throughput on inputs that nothing was tuned to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from figures import Contender, Row, Unit, furthest_first, require
from groups.commands import last_wake
from lab import TRUE, WORKERS, Lab, floor_threads, padding
from peers import nng_server, spawn_floor
from servers import server, tls_server
from shell import Word

MANY_ARGUMENTS = [f"argument-{index:04}" for index in range(1000)]
LONG_KEY = "k" * 4000
MEGABYTE = 1_000_000
PRINT_MEGABYTE = ["head", "-c", str(MEGABYTE), "/dev/zero"]


@dataclass(frozen=True)
class Shape:
    name: str
    count: int = 2000
    command: Sequence[str] = (TRUE,)
    options: Sequence[Word] = ()  # of bench-tasks
    env_bytes: int = 0
    workers: int = WORKERS
    queues: int = 0
    output_bytes: int = 0


def compare(lab: Lab, shape: Shape) -> Row:
    """Each run has a new server, so starting its runners is part of the time."""
    count = lab.size(shape.count)
    shell = lab.shell.with_env(**padding(shape.env_bytes))
    threads = floor_threads(shape.queues or shape.workers)

    def ours() -> float:
        with server(shell, workers=shape.workers) as fresh:
            fresh.add_queues(shape.queues)
            return fresh.rate(count, "-Q", shape.queues, "-o", shape.output_bytes, *shape.options,
                              command=shape.command)

    def floor_with_output() -> float:
        spawned = shell.spawn(shape.command, count, threads, sync=True)
        require(spawned.output.stat().st_size == count * shape.output_bytes, "output is missing")
        spawned.output.unlink()
        return count / spawned.seconds

    floor = spawn_floor(shell, count, shape.command, threads)
    if shape.output_bytes:
        floor = replace(floor, name=floor.name + " into one synced file", measure=floor_with_output)
    figure, against = lab.interleave(Contender(f"{shape.name} ({count:,})", Unit.RATE, ours), floor)
    return Row(figure, against)


def over_tls(lab: Lab) -> Row:
    count = lab.size(2000)
    with tls_server(lab.shell) as (_, remote):
        figure, against = lab.interleave(
            Contender(f"over TLS ({count:,})", Unit.RATE, lambda: remote.rate(count)),
            spawn_floor(lab.shell, count))
    return Row(figure, against)


def shapes(lab: Lab) -> list[Row]:
    workers, queues = lab.size(500), lab.size(1000)
    varied: list[Word] = ["-b", 0, "-e"]
    rows = [compare(lab, shape) for shape in (
        Shape("one `tf_submit_async()` per task", options=["-b", 0]),
        Shape("100 KB environment", 1500, env_bytes=100_000),
        Shape("a different 4 KB environment per task", options=varied),
        Shape("a different 100 KB environment per task", 1000, options=varied, env_bytes=100_000),
        Shape("1,000 arguments", 1500, [TRUE, *MANY_ARGUMENTS]),
        Shape("4,000-byte keys", options=["-k", LONG_KEY]),
        Shape("1 MB outputs", 300, PRINT_MEGABYTE, output_bytes=MEGABYTE),
        Shape(f"{workers:,} workers", 4000, workers=workers),
        Shape(f"{queues:,} queues", 4000, queues=queues))]
    return furthest_first([*rows, over_tls(lab)])


def clients(lab: Lab) -> Iterator[Row]:
    at_once, count = lab.size(500), lab.size(1000)
    with server(lab.shell) as running, nng_server(lab.shell) as url:
        def crowd(name: str, *argv: Word) -> Contender:
            return Contender(f"{name}, {at_once} at once ({count:,})", Unit.RATE,
                             lambda: count / running.shell.spawn(argv, count, at_once).seconds)

        running.add_held_queue("held")
        submit, run, floor = lab.interleave(
            crowd("`tf-cli submit`", "tf-cli", "submit", "--queue", "held", "--", TRUE),
            crowd("`tf-cli run`", "tf-cli", "run", "--", TRUE),
            crowd("minimal nng client", "bench-nng-client", url, "write", 1))
        require(running.count("queued") == running.count("succeeded") == lab.runs * count,
                "the server has another number of tasks than its clients sent")
    yield Row(submit, floor)
    yield Row(run, floor)
    waiters, fan_out = last_wake(lab, at_once)
    yield Row(waiters, fan_out)
