"""What a server costs in memory, disk, wake-ups and time to start."""

import time
from collections.abc import Iterator

import procfs
from figures import AtMost, Contender, Figure, Row, Unit, require
from lab import Lab
from servers import HELD, server


def output(lab: Lab) -> Iterator[Row]:
    size = lab.size(2_000_000_000)
    command = ["head", "-c", str(size), "/dev/zero"]
    peaks = [Figure(f"peak memory of {who}", Unit.SIZE)
             for who in ("the server", "the runner", "`tf-cli logs`")]

    def captured() -> float:
        with server(lab.shell) as fresh:
            seconds = 1 / fresh.rate(1, "-o", size, command=command)
            logs = fresh.shell.spawn(["sh", "-c", "tf-cli logs 1 | wc -c"])
            require(logs.lines() == [str(size)], "the stored output has another size")
            runner = max(procfs.peak_resident_bytes(pid)
                         for guardian in procfs.children(fresh.pid)
                         for pid in procfs.children(guardian))
            seen = procfs.peak_resident_bytes(fresh.pid), runner, logs.max_rss_bytes
            for figure, peak in zip(peaks, seen):
                figure.samples.append(peak)
            fresh.cli("prune", 1)
        return seconds

    def piped() -> float:
        spawned = lab.shell.spawn(["sh", "-c", '"$@" | cat', "sh", *command], sync=True)
        require(spawned.output.stat().st_size == size, "the pipeline wrote another size")
        spawned.output.unlink()
        return spawned.seconds

    ours, floor = lab.interleave(
        Contender(f"a task that prints {size / 1e9:g} GB", Unit.TIME, captured),
        Contender("`cmd | cat > file` and a sync", Unit.TIME, piped))
    yield Row(ours, floor, AtMost(2))
    yield from (Row(peak, target=AtMost(32e6)) for peak in peaks)


def idle(lab: Lab) -> Iterator[Row]:
    seconds = lab.size(3, least=1)
    with server(lab.shell) as running:
        running.rate(10)
        time.sleep(1.5)  # The heartbeat that was due when the client left.
        before = procfs.context_switches(running.pid)
        time.sleep(seconds)
        wakeups = procfs.context_switches(running.pid) - before
        memory = procfs.resident_bytes(running.pid)
    yield Row(Figure(f"wake-ups in {seconds} s", Unit.COUNT, [wakeups]), target=AtMost(0))
    yield Row(Figure("resident memory", Unit.SIZE, [memory]), target=AtMost(10e6))


def startup(lab: Lab) -> Iterator[Row]:
    def with_waiting(count: int) -> Contender:
        with server(lab.shell) as first:
            first.add_held_queue()
            if count:
                first.store(count, "-q", HELD)

        def measure() -> float:
            start = time.monotonic()
            with server(lab.shell, home=first.home) as again:
                seconds = time.monotonic() - start
                require(again.count("queued") == count, "the restart changed the queue")
            return seconds

        return Contender(f"first answer with {count:,} tasks waiting", Unit.TIME, measure)

    full, empty = lab.interleave(with_waiting(lab.size(100_000)), with_waiting(0))
    yield Row(full, target=AtMost(1))
    yield Row(empty)


def disk(lab: Lab) -> Iterator[Row]:
    count = lab.size(20_000)
    with server(lab.shell) as first:
        first.rate(1)
    before = first.disk_bytes()
    with server(lab.shell, home=first.home) as again:
        again.rate(count)
    each = (again.disk_bytes() - before) / count
    yield Row(Figure(f"disk per finished `/bin/true` ({count:,})", Unit.SIZE, [each]),
              target=AtMost(300))
