"""Dependencies and the cost of scheduling."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from figures import AtLeast, AtMost, Contender, Row, Unit, require
from lab import TRUE, WORKERS, Lab
from procfs import must_start
from servers import HELD, ROOMY, WARM, Server, server

# The layers of drivers/plan.c.
LAYER_WIDTH = 100
LAYER_EDGES = 3


def makefile(count: int) -> Iterator[str]:
    names = " ".join(f"t{index}" for index in range(count))
    yield f"all: {names}\n.PHONY: all {names}"
    for index in range(count):
        above = (index // LAYER_WIDTH - 1) * LAYER_WIDTH
        edges = range(LAYER_EDGES if above >= 0 else 0)
        before = " ".join(f"t{above + (index + edge) % LAYER_WIDTH}" for edge in edges)
        yield f"t{index}: {before}\n\t{TRUE}"


def layers(lab: Lab) -> Iterator[Row]:
    count = lab.size(10_000, least=LAYER_WIDTH + 1)
    rules = lab.shell.new_file(makefile(count))

    def ours(shape: str) -> float:
        with server(lab.shell) as fresh:
            return count / fresh.rate(count, "-s", shape, "-b", count)

    def make() -> float:
        with must_start(count, "make"):
            return lab.shell.spawn(["make", "-rRs", f"-j{WORKERS}", "-f", rules]).seconds

    graph, flat, peer = lab.interleave(
        Contender(f"{count:,} `/bin/true` in layers", Unit.TIME, partial(ours, "layers")),
        Contender("the same with no edges", Unit.TIME, partial(ours, "flat")),
        Contender("`make -j2`", Unit.TIME, make, "make"))
    yield Row(graph, flat, AtMost(1.25))
    yield Row(graph, peer)


def chains(lab: Lab) -> Iterator[Row]:
    def per_task(shape: str, count: int) -> float:
        with server(lab.shell) as fresh:
            fresh.add_warm_queue()
            return 1 / fresh.rate(count, "-q", WARM, "-s", shape)

    # Each link of a chain waits for a sync, so one run already averages 100,000 of them.
    for shape, runs in (("chain", 1), ("fan-in", lab.runs)):
        large, small = replace(lab, runs=runs).interleave(*(
            Contender(f"per task in a {shape} of {count:,}", Unit.TIME,
                      partial(per_task, shape, count))
            for count in (lab.size(100_000), lab.size(10_000))))
        yield Row(large, small, AtMost(1.5))


def block(running: Server, count: int) -> None:
    """Fills the default queue with tasks that wait for a task, a resource or a time."""
    running.cli("queue", "set", "default", "--capacity", ROOMY)
    running.add_held_queue()
    predecessor = running.cli("submit", "--queue", HELD, "--", TRUE).strip()
    running.cli("resource", "set", "taken", "--amount", 1)
    running.cli("queue", "set", "holder", "--workers", 1)
    running.cli("submit", "--queue", "holder", "--use", "taken=1", "--",
                *running.endless_command())
    third = count // 3
    running.store(count - 2 * third, "-a", predecessor)
    running.store(third, "-u", "taken")
    running.store(third, "-d", 3_600_000)


def blocked(lab: Lab) -> Iterator[Row]:
    count = lab.size(3000)
    sizes = lab.size(1_000_000, least=10), 10
    with server(lab.shell) as crowded, server(lab.shell) as sparse:
        homes = list(zip((crowded, sparse), sizes))
        for each, size in homes:
            block(each, size)
        many, few = lab.interleave(*(
            Contender(f"`/bin/true` behind {size:,} blocked ({count:,})", Unit.RATE,
                      partial(each.rate, count)) for each, size in homes))
        for each, size in homes:
            require(each.count("queued") == size + 1, "a blocked task has run")
    yield Row(many, few, AtLeast(0.9))
