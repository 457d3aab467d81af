"""A config's box of parameters: its designs, and the cosmology at each point."""

import numpy as np

from ..arrays import Array
from ..cosmology.boltzmann import import_classy
from ..cosmology.interface import Cosmology
from ..cosmology.parameters import VARIES, without
from ..emulation.design import design
from ..emulation.evaluator import Evaluator, OutOfRange
from ..errors import InputError
from ..inference.compression.problem import Draw
from .config import Config
from .learned import A_IA


class Prior:
    """The uniform prior of an analysis, and the cosmology at each of its points.

    A point `x` has shape (parameters,), in the order of `config.ranges`. The prior is also the
    `Space` that the compression explores, always on the emulator.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.low, self.high = np.array(list(config.ranges.values())).T
        self.start = self.mean = (self.low + self.high) / 2
        self.sigma = (self.high - self.low) / 12**0.5
        settings = without({**config.fixed, **dict.fromkeys(config.ranges, VARIES)}, [A_IA])
        self.evaluator = Evaluator(settings, config.physics, {}, power=True)

    def require_supported(self) -> None:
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
        """Spread the "train" or "test" simulations over the prior, in a scrambled Sobol sequence.

        The shape is (simulations, parameters). A larger design begins with the same points.
        """
        box, size = {f"x{i}": (0, 1) for i in range(len(self.low))}, self.config.sizes[label]
        unit = design(box, size, f"{label} {self.config.seed}", to_edges=False)
        return self.low + (self.high - self.low) * [list(point.values()) for point in unit]

    def __call__(self, x: Array) -> Draw | None:
        """Evaluate the emulator at `x`, or return None outside the prior."""
        return self.draw(x) if ((self.low <= x) & (x <= self.high)).all() else None

    def traced(self, x: Array) -> Draw:
        """Evaluate the emulator at `x`, inside the prior, in a form that JAX can trace."""
        point, _ = self.evaluator.evaluate(self._cosmological(x))
        return Draw(*point.with_values({A_IA: self.values(x)[A_IA]}), 0)

    def draw(self, x: Array) -> Draw:
        """Evaluate the emulator at `x`, raising `OutOfRange` beyond its trained ranges."""
        point = self.evaluator(self._cosmological(x))
        assert point
        return Draw(point.cosmology, {**point.values, A_IA: self.values(x)[A_IA]}, 0)

    def cosmology(self, x: Array) -> Cosmology:
        """Compute the cosmology at `x` with the config's theory, the emulator or CLASS."""
        if self.config.theory == "Emulator":
            return self.draw(x).cosmology
        return self.evaluator.on_class(import_classy().Class, self._cosmological(x))

    def values(self, x: Array) -> dict[str, float]:
        """Return every parameter at `x` by name, including the fixed ones."""
        return {**self.config.fixed, **dict(zip(self.config.ranges, x, strict=True))}

    def _cosmological(self, x: Array) -> dict[str, float]:
        return without(self.values(x), [A_IA])
