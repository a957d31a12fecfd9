"""One command over a list of records, for any tool that can run that, with its output checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from figures import Contender, Unit, require
from procfs import must_start
from shell import Shell, Word


@dataclass(frozen=True)
class Job:
    records: Sequence[str]
    answer: Callable[[str], str] | None = None  # the line that a record prints, if any

    def check(self, name: str, count: int, lines: list[str], ordered: bool) -> None:
        expected = list(map(self.answer, self.records[:count])) if self.answer else []
        right = lines == expected if ordered else sorted(lines) == sorted(expected)
        require(right, f"{name} gave the wrong output: {len(lines)} lines for {count} records")

    def tool(self, name: str, shell: Shell, count: int, argv: Callable[[Path], Sequence[Word]],
             ordered: bool = False, needs: str = "") -> Contender:
        """A whole process that is given the first `count` records in a file."""
        records = shell.new_file(self.records[:count])

        def measure() -> float:
            with must_start(0 if self.answer else count, name):
                spawned = shell.spawn(argv(records))
            self.check(name, count, spawned.lines(), ordered)
            return count / spawned.seconds

        return Contender(f"{name} ({count:,})", Unit.RATE, measure, needs)

    def floor(self, shell: Shell, count: int, program: str, threads: int) -> Contender:
        name = f"`posix_spawn` loop, {threads} threads"
        records = shell.new_file(self.records[:count])

        def measure() -> float:
            spawned = shell.spawn([program, "{}"], records, threads)
            self.check(name, count, spawned.lines(), ordered=False)
            return count / spawned.seconds

        return Contender(f"{name} ({count:,})", Unit.RATE, measure)


def numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def tf_map(records: Path, *words: Word) -> list[Word]:
    return ["tf-cli", "map", "-a", records, *words]
