"""Throughput through the library."""

from collections.abc import Iterator
from functools import partial

from figures import AtLeast, Contender, Row, Unit, require
from jobs import Job, numbers, tf_map
from lab import TRUE, WORKERS, Lab
from peers import beanstalkd, gnu_parallel, spawn_floor, task_spooler_seconds, xargs
from servers import HELD, server
from shell import Word


def spawn(lab: Lab) -> Iterator[Row]:
    count, spooled = lab.size(20_000), min(lab.size(400), 900)

    def through_library(*options: Word) -> float:
        with server(lab.shell) as fresh:
            return fresh.rate(count, *options)

    def through_task_spooler() -> float:
        return spooled / task_spooler_seconds(lab.shell, spooled, ["-n", TRUE], WORKERS, True)

    job = Job(numbers(count))
    floor, ours, keyed, *peers = lab.interleave(
        spawn_floor(lab.shell, lab.size(10_000)),
        Contender(f"`/bin/true` ({count:,})", Unit.RATE, through_library),
        Contender(f"`/bin/true` with keys ({count:,})", Unit.RATE,
                  partial(through_library, "-k", "key/")),
        job.tool("`xargs -P2 -n1`", lab.shell, lab.size(3000),
                 lambda records: xargs(WORKERS, records, TRUE)),
        job.tool("GNU parallel", lab.shell, lab.size(300),
                 lambda records: gnu_parallel(WORKERS, records, TRUE), needs="parallel"),
        Contender(f"task-spooler ({spooled:,})", Unit.RATE, through_task_spooler, "tsp"))
    yield Row(ours, floor, AtLeast(0.9))
    yield from (Row(ours, peer) for peer in peers)
    yield Row(keyed, ours, AtLeast(0.95))


def ingest(lab: Lab) -> Iterator[Row]:
    count = lab.size(100_000)

    def store() -> float:
        with server(lab.shell) as fresh:
            fresh.add_held_queue()
            rate = fresh.store(count, "-q", HELD)
            require(fresh.count("queued") == count, "the server holds another number of tasks")
            return rate

    ours, peer = lab.interleave(Contender(f"stored and synced ({count:,})", Unit.RATE, store),
                                beanstalkd(lab.shell, count, 0))
    yield Row(ours, peer, AtLeast(2))


def slow_sync(lab: Lab) -> Iterator[Row]:
    count = lab.size(10_000)
    job = Job(numbers(count))
    program = [lab.build / "faulty/tf-server"]
    slowed = lab.shell.with_env(TF_FAULT_SYNC_DELAY_US="5000")
    with server(lab.shell, program=program) as quick, server(slowed, program=program) as slow:
        slow.add_held_queue()
        require(slow.store(1, "-q", HELD) <= 1 / 0.005, "the test server's syncs are not slowed")
        for library in (True, False):
            five_ms, usual = lab.interleave(*(
                Contender(f"library, {name} ({count:,})", Unit.RATE, partial(each.rate, count))
                if library else
                job.tool(f"`map`, {name}", each.shell, count, lambda lines: tf_map(lines, TRUE))
                for name, each in (("5 ms added to each sync", slow), ("this disk", quick))))
            yield Row(five_ms, usual, AtLeast(0.9))
