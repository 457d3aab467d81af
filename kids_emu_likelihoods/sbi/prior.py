"""A config's box of parameters: its designs, and the cosmology at each point."""

import numpy as np

from ..arrays import Array
from ..compression.problem import Draw
from ..cosmology.boltzmann import import_classy
from ..cosmology.interface import Cosmology
from ..cosmology.parameters import VARIES, without
from ..densities.learned import A_IA
from ..emulation.design import design
from ..errors import InputError
from ..theories.evaluator import Evaluator, OutOfRange
from .config import Config


class Prior:
    """It is also the `Space` that compression explores, always on the emulator."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.low, self.high = np.array(list(config.ranges.values())).T
        self.start = self.mean = (self.low + self.high) / 2
        self.sigma = (self.high - self.low) / 12**0.5
        settings = without({**config.fixed, **dict.fromkeys(config.ranges, VARIES)}, [A_IA])
        self.evaluator = Evaluator(settings, config.physics, {}, power=True)

    def require_served(self) -> None:
        """Refuse ranges that the emulator lacks, and CLASS where it is not installed."""
        unit = np.random.default_rng(0).uniform(-1, 2, (1000, len(self.low))).clip(0, 1)
        try:
            for x in self.low + unit * (self.high - self.low):
                self.draw(x)
        except OutOfRange as excess:
            raise InputError(f"`params` reaches {excess}. Narrow the ranges.") from None
        if self.config.theory == "CLASS":
            import_classy()

    def design(self, label: str) -> Array:
        """Points over the box, of which the first stay when there are more."""
        box, size = {f"x{i}": (0, 1) for i in range(len(self.low))}, self.config.sizes[label]
        unit = design(box, size, f"{label} {self.config.seed}", to_edges=False)
        return self.low + (self.high - self.low) * [list(point.values()) for point in unit]

    def __call__(self, x: Array) -> Draw | None:
        return self.draw(x) if ((self.low <= x) & (x <= self.high)).all() else None

    def draw(self, x: Array) -> Draw:
        point = self.evaluator(self._cosmological(x))
        assert point
        return Draw(point.cosmology, point.values | {A_IA: self.values(x)[A_IA]}, 0)

    def cosmology(self, x: Array) -> Cosmology:
        """On the config's own theory."""
        if self.config.theory == "Emulator":
            return self.draw(x).cosmology
        return self.evaluator.on_class(import_classy().Class, self._cosmological(x))

    def values(self, x: Array) -> dict[str, float]:
        """Every parameter by name, the fixed ones too."""
        return {**self.config.fixed, **dict(zip(self.config.ranges, x.tolist(), strict=True))}

    def _cosmological(self, x: Array) -> dict[str, float]:
        return without(self.values(x), [A_IA])
