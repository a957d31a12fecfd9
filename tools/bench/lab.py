"""What every group is given: sizes, the number of runs, and a place to work."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from figures import Contender, Figure
from shell import Shell

Item = TypeVar("Item")
SOURCE = Path(__file__).resolve().parents[2]
TRUE = "/bin/true"
WORKERS = 2


def floor_threads(workers: int) -> int:
    """Threads beyond the CPUs would only slow a spawn loop down."""
    return min(workers, max(WORKERS, len(os.sched_getaffinity(0))))


def padding(size: int) -> dict[str, str]:
    """Variables of 100 bytes each that add up to about `size`."""
    return {f"PADDING_{index:04}": "x" * 86 for index in range(size // 100)}


def ordinary_environment(build: Path, folder: Path) -> dict[str, str]:
    """The same 4 KB for every contender, whatever the caller's shell holds."""
    env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    env.update(PATH=f"{build / 'bin'}:{os.environ['PATH']}", HOME=str(folder), TMPDIR=str(folder),
               SHELL="/bin/sh")
    return env | padding(4096 - sum(len(name) + len(value) + 2 for name, value in env.items()))


@dataclass(frozen=True)
class Lab:
    build: Path
    shell: Shell
    runs: int
    scale: float

    def size(self, full: int, least: int = 2) -> int:
        return max(least, round(full * self.scale))

    def turns(self, items: Sequence[Item]) -> Iterator[Item]:
        """Each item once per run. Every run starts one item further on."""
        for run in range(self.runs):
            for index in range(len(items)):
                yield items[(run + index) % len(items)]

    def interleave(self, *contenders: Contender) -> list[Figure]:
        figures = [Figure(each.name, each.unit) for each in contenders]
        present = [(each, figure) for each, figure in zip(contenders, figures)
                   if not each.needs or shutil.which(each.needs)]
        for contender, figure in self.turns(present):
            figure.samples.append(contender.measure())
        return figures
