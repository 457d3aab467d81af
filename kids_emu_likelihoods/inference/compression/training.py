"""Training a surrogate, on the P(k) emulator or on CLASS runs."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...emulation.inputs import coordinates
from ...emulation.regressors import Fitter, GaussianProcess
from ...errors import InputError
from .exploration import Exploration, Linearised
from .moped import Compression, compress
from .problem import Compressible, Draw, Space
from .region import SHELL, Region
from .surrogate import Surrogate
from .targets import BandPowers, Coefficients, LogLikelihood, Target

TARGETS = ("moped", "band_powers", "log_likelihood")
# The rms error in χ² that training on the emulator aims at, and the points for each input
# with which it tries in turn.
GOAL = 0.04
POINTS_PER_INPUT = (40, 70, 120)
HELD_OUT = 300


def plain_moped(model: Compressible, space: Space) -> Compression:
    """Build the MOPED compression with one vector for each parameter, at the best fit."""
    fiducial = Linearised(model, space).best_fit()
    return compress(model, fiducial.model, fiducial.derivatives)


class Trainer:
    """The trainer of one likelihood's surrogates, which first samples its posterior in `space`.

    `cosmological` names the parameters that fix a cosmology.
    """

    def __init__(self, model: Compressible, space: Space, cosmological: Sequence[str]) -> None:
        self.model = model
        self.cosmological = list(cosmological)
        self.posterior = Exploration(model, space, Linearised(model, space).best_fit())
        self.cloud = self.posterior.draws(len(self.posterior.samples))

    def _split(self, names: Sequence[str]) -> tuple[list[str], dict[str, float]]:
        """Those of `names` that vary, and the values of the others."""
        first, last = self.cloud[0].values, [draw.values for draw in self.cloud[:50]]
        given = [name for name in names if name in first]
        varying = [n for n in given if not np.allclose([v[n] for v in last], first[n], 1e-10, 0)]
        return varying, {name: float(first[name]) for name in given if name not in varying}

    def on_emulator(self, *, plain: bool = False) -> Surrogate:
        """Train a GP of the MOPED coefficients on the P(k) emulator, aiming at an error of `GOAL`.

        With `plain`, the compression has only MOPED's one vector for each parameter.
        """
        inputs, fixed = self._split([*self.cosmological, *self.model.nonlinear])
        region = Region.around(_inputs(inputs, self.cloud))

        def near(draw: Draw) -> bool:
            return region.radius(_inputs(inputs, [draw])[0]) < SHELL

        fiducial, draws = self.posterior.fiducial, self.posterior.scattered(300, near)
        target: Target
        if plain:
            target = Coefficients(compress(self.model, fiducial.model, fiducial.derivatives))
        else:
            target = self._target("moped")
        fit = partial(GaussianProcess.fit, kernel="squared_exponential")
        for density in POINTS_PER_INPUT:
            draws += self.posterior.scattered(max(density * len(inputs) - len(draws), 0), near)
            surrogate = Surrogate.fit(
                self.model, target, draws, fit, inputs=inputs, fixed=fixed, region=region
            ).validated(self.model, self.cloud[:HELD_OUT])
            # Plain MOPED's error is mostly its own loss, which more points would not mend.
            if surrogate.rms_error < GOAL or plain:
                break
        return surrogate

    def on_class(
        self, target: str, fit: Fitter, nuisance: Sequence[str], runs: Sequence[Draw]
    ) -> Surrogate:
        """Train a surrogate on those of the CLASS `runs` that lie near the posterior.

        `target` is one of `TARGETS`, `fit` trains the regressor, and `nuisance` names the
        likelihood's own parameters.
        """
        learned = nuisance if target == "log_likelihood" else self.model.nonlinear
        own, fixed = self._split(learned)
        inputs = [*self.cosmological, *own]
        # A cosmological input that this run fixes still varies among the CLASS runs.
        x, unused = _inputs(inputs, self.cloud), list(self._split(self.cosmological)[1])
        spare = _inputs(unused, runs)[self.posterior.random.integers(len(runs), size=len(x))]
        x[:, [inputs.index(name) for name in unused]] = spare
        region = Region.around(x)

        marginal = Region.around(x[:, : len(self.cosmological)])
        radii = map(marginal.radius, _inputs(self.cosmological, runs))
        near = [run for run, radius in zip(runs, radii, strict=True) if radius < SHELL]
        if len(near) < (fewest := 6 * len(self.cosmological)):
            raise InputError(
                f"Only {len(near)} CLASS runs lie near the posterior, and {fewest} "
                "are needed. Add a region around it, or ask for more points."
            )
        # Each run serves for several values of the nuisance inputs, which cost nothing.
        near *= 1 + POINTS_PER_INPUT[-1] * len(own) * 2 // len(near)
        draws = [
            run._replace(values={**other.values, **run.values})
            for run, other in zip(near, self.posterior.scattered(len(near)), strict=True)
        ]
        return Surrogate.fit(
            self.model, self._target(target), draws, fit, inputs=inputs, fixed=fixed, region=region
        ).validated(self.model, self.cloud[:HELD_OUT])

    def _target(self, name: str) -> Target:
        if name == "moped":
            return Coefficients(self.posterior.compression(self.cloud[HELD_OUT:][:500]))
        if name == "log_likelihood":
            return LogLikelihood()
        assert hasattr(self.model, "band_terms")
        lensing = self.model.band_terms(*self.cloud[0][:2])[0]
        largest = np.abs(lensing).max(axis=0)
        return BandPowers(np.where(largest, largest, 1) * np.ones_like(lensing))


def _inputs(names: Sequence[str], draws: Sequence[Draw]) -> np.ndarray:
    return np.array([coordinates(names, draw.values) for draw in draws])
