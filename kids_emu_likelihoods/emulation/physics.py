"""What a trained emulator stands for: CLASS's settings, and where it may be used."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Any, Protocol

from ..cosmology.parameters import AMPLITUDES

Ranges = Mapping[str, tuple[float, float]]


class Named(Protocol):
    """Anything that gives parameters by name, such as a dict or a run of CLASS."""

    def __getitem__(self, name: str, /) -> float: ...


@dataclass(frozen=True)
class Physics:
    """One set of CLASS settings, and the regions of parameter space trained for it.

    Each region is a box in the same inputs and one amplitude. A point may be used if it
    lies in any of them, and within `bounds`, which cut derived parameters such as Ω_m.
    `defaults` stand in for inputs that a run does not give.
    """

    name: str
    extra_args: Mapping[str, Any]
    regions: Mapping[str, Ranges]
    defaults: Mapping[str, float] = field(default_factory=dict)
    bounds: Ranges = field(default_factory=dict)

    @cached_property
    def inputs(self) -> list[str]:
        """The parameters that vary, apart from the amplitude."""
        return [name for name in next(iter(self.regions.values())) if name not in AMPLITUDES]

    @cached_property
    def hull(self) -> Ranges:
        """The range of each input over all regions, and the bounds."""
        boxes = self.regions.values()
        return {
            name: (min(box[name][0] for box in boxes), max(box[name][1] for box in boxes))
            for name in self.inputs
        } | dict(self.bounds)

    def covers(self, point: Named) -> bool:
        """Say whether `point`, which gives values by name, lies in a trained region."""
        regions = (within(box, point) for box in self.regions.values())
        return within(self.bounds, point) & reduce(or_, regions)

    def excess(self, point: Mapping[str, float]) -> str:
        """Say in words where `point`, which is not covered, leaves the trained ranges."""
        if not within(self.hull, point):
            name = next(n for n, limits in self.hull.items() if not within({n: limits}, point))
            return (
                f"{name} = {point[name]:.4g}, outside the trained {_words({name: self.hull[name]})}"
            )
        boxes = [
            {name: limits for name, limits in box.items() if tuple(limits) != self.hull.get(name)}
            for box in self.regions.values()
        ]
        values = ", ".join({f"{name} = {point[name]:.4g}": None for box in boxes for name in box})
        return f"{values}, outside the trained {'; or '.join(map(_words, boxes))}"


def within(ranges: Ranges, point: Named) -> bool:
    """Say whether `point` lies in the box `ranges`, give or take rounding."""
    inside = True
    for name, (low, high) in ranges.items():
        value = point[name]
        inside = inside & (low - 1e-9 * abs(low) <= value) & (value <= high + 1e-9 * abs(high))
    return inside


def _words(ranges: Ranges) -> str:
    return " with ".join(f"{low:g} ≤ {name} ≤ {high:g}" for name, (low, high) in ranges.items())
