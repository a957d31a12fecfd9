"""Requests to programs that stay running."""

import sys
from collections.abc import Iterator

from figures import AtLeast, Contender, Row, Unit
from jobs import Job, numbers, tf_map
from lab import SOURCE, WORKERS, Lab
from peers import beanstalkd, xargs
from servers import WARM, server


def requests(lab: Lab, count: int, window: int) -> Contender:
    def measure() -> float:
        with server(lab.shell) as fresh:
            fresh.add_warm_queue(window=window)
            return fresh.rate(count, "-q", WARM)

    return Contender(f"window {window} ({count:,})", Unit.RATE, measure)


def c_worker(lab: Lab) -> Iterator[Row]:
    narrow, wide, synced, narrow_peer, wide_peer = lab.interleave(
        requests(lab, lab.size(30_000), 1),
        requests(lab, lab.size(100_000), 32),
        beanstalkd(lab.shell, lab.size(2000), 1, "-f0"),
        beanstalkd(lab.shell, lab.size(20_000), 1),
        beanstalkd(lab.shell, lab.size(30_000), 32))
    yield Row(narrow, synced, AtLeast(5))
    yield Row(narrow, narrow_peer, AtLeast(1))
    yield Row(wide, wide_peer, AtLeast(2))


def python_function(lab: Lab) -> Iterator[Row]:
    count = lab.size(20_000)
    program = [sys.executable, str(SOURCE / "tools/bench/square.py")]
    job = Job(numbers(count), lambda record: str(int(record) ** 2))
    with server(lab.shell) as running:
        running.add_warm_queue(window=1, program=program)
        ours, peer = lab.interleave(
            job.tool("`tf-cli map` to a Python worker", running.shell, count,
                     lambda records: tf_map(records, "--queue", WARM, "--", "{}")),
            job.tool("`xargs -P2 -n1 python3`", lab.shell, lab.size(100),
                     lambda records: xargs(WORKERS, records, *program)))
    yield Row(ours, peer, AtLeast(50))
