"""Markdown for the results, and for the machine that gave them."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from figures import AtLeast, Figure, Row, Unit

SUFFIXES: dict[Unit, list[tuple[float, str]]] = {
    Unit.RATE: [(1, "/s")],
    Unit.TIME: [(1, " s"), (1e-3, " ms"), (1e-6, " µs")],
    Unit.SIZE: [(1e9, " GB"), (1e6, " MB"), (1e3, " kB"), (1, " B")],
    Unit.COUNT: [(1, "")],
}
COLUMNS = ["Measured", "Median (range)", "Against", "Median (range)", "Ratio", "Target", "Met"]
VERDICTS = {True: "yes", False: "**no**", None: ""}


def number(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def suffix_for(value: float, unit: Unit) -> tuple[float, str]:
    return next((each for each in SUFFIXES[unit] if abs(value) >= each[0]), SUFFIXES[unit][-1])


def figure_cells(figure: Figure | None) -> list[str]:
    if figure is None:
        return ["", ""]
    if not figure.samples:
        return [figure.name, "not installed"]
    size, suffix = suffix_for(figure.median, figure.unit)
    text = number(figure.median / size) + suffix
    if len(figure.samples) > 1:
        text += f" ({number(min(figure.samples) / size)}–{number(max(figure.samples) / size)})"
    return [figure.name, text]


def target_cell(row: Row) -> str:
    if row.target is None:
        return ""
    size, suffix = suffix_for(row.target.bound, Unit.COUNT if row.against else row.figure.unit)
    sign = "≥" if isinstance(row.target, AtLeast) else "≤"
    return f"{sign} {number(row.target.bound / size)}{suffix}"


def table(rows: Sequence[Row]) -> str:
    lines = [COLUMNS, ["---"] * len(COLUMNS)]
    for index, row in enumerate(rows):
        repeated = index > 0 and rows[index - 1].figure is row.figure
        ratio = number(row.value) if row.against and row.value is not None else ""
        lines.append([*figure_cells(None if repeated else row.figure), *figure_cells(row.against),
                      ratio, target_cell(row), VERDICTS[row.met]])
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |"
                     for line in lines)


def setting(path: Path, pattern: str) -> str:
    found = re.search(pattern, path.read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


def machine(build: Path, file_system: str) -> str:
    processor = setting(Path("/proc/cpuinfo"), r"^model name\s*: (.*)")
    build_type = setting(build / "CMakeCache.txt", r"^CMAKE_BUILD_TYPE:\w+=(.*)")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (f"Machine: {len(os.sched_getaffinity(0))} CPUs ({processor}), "
            f"{memory / 2**30:.0f} GiB, Linux {platform.release()}, {file_system}. "
            f"Build: {build_type}. Load average at the start: {os.getloadavg()[0]:.1f}.")
