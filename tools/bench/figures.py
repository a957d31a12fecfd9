"""Measurements, and the comparisons that are made of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from statistics import median


class BenchError(Exception):
    """A contender failed, or did not do the work that it was timed on."""


class Skipped(Exception):
    """A group cannot run on this machine."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise BenchError(complaint)


class Unit(Enum):
    """What a figure is. Samples are in seconds, bytes or plain numbers."""

    RATE = "rate"
    TIME = "time"
    SIZE = "size"
    COUNT = "count"


@dataclass
class Figure:
    name: str
    unit: Unit
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return median(self.samples)


@dataclass(frozen=True)
class Contender:
    name: str
    unit: Unit
    measure: Callable[[], float]
    needs: str = ""  # a program without which it is skipped


@dataclass(frozen=True)
class AtLeast:
    bound: float


@dataclass(frozen=True)
class AtMost:
    bound: float


@dataclass(frozen=True)
class Row:
    """A target bounds the ratio of the medians or, with nothing to compare, the median itself."""

    figure: Figure
    against: Figure | None = None
    target: AtLeast | AtMost | None = None

    @property
    def value(self) -> float | None:
        """What the target applies to; None if a contender was skipped."""
        if self.against is None:
            return self.figure.median if self.figure.samples else None
        if self.figure.samples and self.against.samples:
            return self.figure.median / self.against.median
        return None

    @property
    def met(self) -> bool | None:
        value = self.value
        if value is None or self.target is None:
            return None
        if isinstance(self.target, AtLeast):
            return value >= self.target.bound
        return value <= self.target.bound


def furthest_first(rows: list[Row]) -> list[Row]:
    """Ranks comparisons by how far each figure is behind the one that it stands against."""
    def distance(row: Row) -> float:
        ratio = row.value or 1
        return 1 / ratio if row.figure.unit is Unit.RATE else ratio

    return sorted(rows, key=distance, reverse=True)
