"""Work that has been done before. A warm worker does it the first time, to save minutes."""

from collections.abc import Iterator
from dataclasses import replace

import procfs
from figures import AtLeast, AtMost, Contender, Figure, Row, Unit, require
from jobs import Job, numbers, tf_map
from lab import Lab
from servers import WARM, server
from shell import Word


def already_done(lab: Lab) -> Iterator[Row]:
    count = lab.size(100_000)
    options = ["-q", WARM, "-k", "key/"]
    with server(lab.shell) as running:
        running.add_warm_queue()
        running.rate(count, *options)
        [answers] = lab.interleave(
            Contender(f"keys answered ({count:,})", Unit.RATE,
                      lambda: running.rate(count, *options, "-g", "already-done")))
    yield Row(answers, target=AtLeast(100_000))


def resumed(lab: Lab, job: Job, name: str, program: list[Word]) -> tuple[Figure, Figure, Figure]:
    """The time to resume on a newly started server, and the peak memory of map and server."""
    count = len(job.records)
    argv = tf_map(lab.shell.new_file(job.records), "--queue", WARM, "--resume", "bench",
                  *(["-k"] if job.answer else []), "--", "{}")
    with server(lab.shell) as first:
        first.add_warm_queue(program=program)
        first.shell.spawn(argv)
    seconds = Figure(f"resuming {count:,} {name}", Unit.TIME)
    client = Figure("peak memory of `map`", Unit.SIZE)
    service = Figure("peak memory of the server", Unit.SIZE)
    for _ in range(lab.runs):
        with server(lab.shell, home=first.home) as again:
            spawned = again.shell.spawn(argv)
            job.check("map --resume", count, spawned.lines(), ordered=True)
            require(again.count("succeeded") == count, "map --resume ran a task again")
            seconds.samples.append(spawned.seconds)
            client.samples.append(spawned.max_rss_bytes)
            service.samples.append(procfs.peak_resident_bytes(again.pid))
    return seconds, client, service


def resume(lab: Lab) -> Iterator[Row]:
    silent = Job(numbers(lab.size(1_000_000)))
    seconds, *peaks = resumed(replace(lab, runs=1), silent, "finished lines", ["bench-worker"])
    yield Row(seconds, target=AtMost(15))
    yield from (Row(peak, target=AtMost(64e6)) for peak in peaks)
    echoed = Job(numbers(lab.size(50_000)), str)
    yield Row(resumed(lab, echoed, "lines and replaying their output", ["bench-worker", "echo"])[0])
