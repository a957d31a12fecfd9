"""What the kernel says about processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from figures import require

PROC = Path("/proc")


def total(path: Path, pattern: str) -> int:
    return sum(map(int, re.findall(pattern + r"\s+(\d+)", path.read_text())))


def resident_bytes(pid: int) -> int:
    return total(PROC / f"{pid}/status", "VmRSS:") * 1024


def peak_resident_bytes(pid: int) -> int:
    return total(PROC / f"{pid}/status", "VmHWM:") * 1024


def context_switches(pid: int) -> int:
    return sum(total(path, "ctxt_switches:") for path in PROC.glob(f"{pid}/task/*/status"))


def cpu_seconds(pid: int) -> float:
    """Of the process itself, without its children."""
    fields = (PROC / f"{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def children(pid: int) -> list[int]:
    found = []
    for path in PROC.glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if total(path / "status", "PPid:") == pid:
                found.append(int(path.name))
    return found


@contextmanager
def must_start(count: int, who: str) -> Iterator[None]:
    """Evidence that commands with no effect were run: the kernel made at least that many."""
    before = total(PROC / "stat", "processes")
    yield
    made = total(PROC / "stat", "processes") - before
    require(made >= count, f"{who} started {made} processes for {count} tasks")
