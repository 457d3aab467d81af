"""A Cobaya run, as the `Problem` that the methods of sampling solve."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from ...arrays import Array
from ...compiled.functions import Compiled
from ...support.estimates import Estimate
from ..density import Density
from ..table import Table
from . import methods, nuts
from .points import NotSampled, Points, Samples

Batch = Callable[[Array], Array]
# The prior's normalisation comes from this many sets of quasi-random points, to this error.
SETS, SET_SIZE, PRIOR_ERROR = (8, 64), 512, 0.01
PROBES = 1000


class Target:
    """The posterior `density` in unit coordinates.

    Parameters
    ----------
    shared
        It is given a name and each costly function of batches, and returns the one to call. It
        may divide the work, or keep the results.
    report
        As for `Problem`.
    """

    def __init__(
        self,
        density: Density,
        shared: Callable[[str, Batch], Batch] = lambda _, function: function,
        report: Callable[..., None] = lambda *_: None,
    ) -> None:
        self.density, self.table, self._report = density, Table(density), report
        self.size = len(density.parameters.names)
        self.rows = shared("rows", self.table)
        move = Compiled(partial(nuts.transition, self._ln_likelihood, self.size))
        self._transitions = shared("transitions", lambda rows: np.array([*map(move, rows)]))
        self._has_rejected: bool | None = None  # any point, of those evaluated so far
        self._undefined: tuple[Array, int] | None = None  # a point, and the term that is NaN there

    def evaluate(self, units: Array) -> Points:
        """Evaluate the points `units`, of shape (points, size). One with a NaN is skipped."""
        return replace(self.at(self.density.parameters.from_gaussian(units)), units=units)

    def at(self, x: Array) -> Points:
        """Evaluate the sampled parameters `x` themselves, which then stand for the `units`."""
        allowed, ln_priors, ln_likelihoods, derived, _ = self.table.split(self.rows(x))
        self._has_rejected = self._has_rejected or bool(
            (~allowed & np.isfinite(x).all(axis=1)).any()
        )
        terms = np.where(allowed[:, None], np.c_[ln_priors, ln_likelihoods], -np.inf)
        if (undefined := ~(terms < np.inf)).any():
            self._undefined = (
                x[undefined.any(axis=1)][0],
                undefined[undefined.any(axis=1)][0].argmax(),
            )
            terms[undefined] = -np.inf
        return Points(x, terms[:, 1:].sum(axis=1), np.c_[x, derived], terms)

    def transitions(self, states: Array) -> Array:
        """Apply `nuts.transition` to each row of `states`."""
        return self._transitions(states)

    def report(self, stage: str, share: float = 0) -> None:
        """Show what is being done, and the share of the effective samples that is there."""
        self._report(stage, share)

    def require_defined(self, samples: Samples, random: np.random.Generator) -> None:
        """Refuse a likelihood that is NaN beside the posterior. Elsewhere that counts as zero."""
        if not self._undefined:
            return
        self._undefined, units = None, samples.points.units
        here, one, other = random.choice(
            units, (3, PROBES), p=samples.weights / samples.weights.sum()
        )
        self.evaluate(here + 0.2 * (one - other))
        if self._undefined:
            (x, term), model = self._undefined, self.density.model
            point = zip(self.density.parameters.names, x, strict=True)
            raise NotSampled(
                f"{[*model.prior, *model.likelihood][term]} is NaN beside the posterior, at "
                f"{', '.join(f'{name} = {value:.6g}' for name, value in point)}. Make its log "
                "-inf where the posterior is zero, or narrow the prior."
            )

    def ln_prior_mass(self, random: np.random.Generator) -> Estimate:
        """Estimate ln of the prior's integral, with the external priors and `bounds`.

        The evidence is the likelihood's mean over the prior, and so is divided by this.
        """
        prior = _Prior(self)
        means: list[float] = []
        while len(means) < SETS[1]:
            self.report("normalising the prior")
            cubes = [qmc.Sobol(self.size, seed=random).random(SET_SIZE) for _ in range(SETS[0])]
            found = prior.evaluate(ndtri(np.vstack(cubes).clip(1e-9, 1 - 1e-9)))
            means += list(np.logaddexp.reduce(found.ln_likelihood.reshape(SETS[0], -1), axis=1))
            if (peak := max(means)) == -np.inf:
                break
            shares = np.exp(np.array(means) - peak)
            error = shares.std(ddof=1) / shares.mean() / len(shares) ** 0.5
            if error < PRIOR_ERROR:
                return Estimate(peak + np.log(shares.mean() / SET_SIZE), error)
            if error * (len(means) / SETS[1]) ** 0.5 > 2 * PRIOR_ERROR:
                break
        # The prior fills little of its box, so it is sampled as a posterior would be.
        return methods.sample(prior, "importance", 5000, random).ln_evidence

    def ln_evidence(self, ln_mean: Estimate, random: np.random.Generator) -> Estimate:
        """Turn the `ln_evidence` of `Samples` into that of the normalised prior."""
        # Sampling has seen thousands of the prior's points, and need not look again if all passed.
        is_whole = self._has_rejected is False and not self.density.model.prior.external
        mass = Estimate(0, 0) if is_whole else self.ln_prior_mass(random)
        return Estimate(
            float(ln_mean.value - mass.value), float(np.hypot(ln_mean.error, mass.error))
        )

    def _ln_likelihood(self, units: Array) -> float:
        x = self.density.parameters.from_gaussian(units)
        return self.density.ln_posterior(x) - self.density.parameters.ln_prior(x)


class _Prior:
    """The `Problem` of a run with its likelihoods left out."""

    def __init__(self, target: Target) -> None:
        self.size, self._target = target.size, target

    def evaluate(self, units: Array) -> Points:
        found = self._target.evaluate(units)
        ln_priors = found.terms[:, : len(self._target.density.model.prior)]
        ln_external = np.where(ln_priors[:, 0] > -np.inf, ln_priors[:, 1:].sum(axis=1), -np.inf)
        return Points(units, ln_external, found.values[:, : self.size], ln_priors)

    def transitions(self, states: Array) -> Array:
        raise NotImplementedError("The prior alone is sampled by importance.")

    def report(self, stage: str, share: float = 0) -> None:
        self._target.report("normalising the prior")
