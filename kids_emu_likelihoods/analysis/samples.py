"""A Cobaya chain's rows, as GetDist samples that know the posterior's edges."""

import glob
import logging
import re
from collections.abc import Mapping, Sequence
from itertools import permutations, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.log import NoLogging
from cobaya.parameterization import get_literal_param_ranges
from getdist import MCSamples

from ..arrays import Array
from ..errors import InputError
from ..plugin.theories.sharing import aliases
from .corner import mathtext

FEWEST_ROWS = 20
# Files whose means scatter by more than this share of the variance have not mixed.
MOST_SCATTER = 0.2


def read_rows(prefix: Path, skip: float) -> tuple[list[str], list[Array]]:
    """Read the parameters' names and a table for each file of a chain, less the share `skip`.

    A table's columns are the weight, −ln(posterior) and the parameters. Cobaya's own reader fails
    on a likelihood with a space in its name, and rewrites a file whose last row was cut short.
    """
    names: list[str] = []
    tables = []
    for file in sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}.*.txt")):
        if not re.fullmatch(r"\.\d+\.txt", file.name.removeprefix(prefix.name)):
            continue
        try:
            # What follows the last newline is a row that a full disk or a kill cut short.
            lines = file.read_text(encoding="utf-8").split("\n")[:-1]
            if rows := lines[1 + round(skip * (len(lines) - 1)) :]:
                header = lines[0].removeprefix("#").split()
                names = list(takewhile(lambda name: name != "minuslogprior", header))
                tables.append(np.loadtxt(rows, ndmin=2)[:, : len(names)])
        except ValueError as error:
            raise InputError(f"{file} is damaged ({error}). Restore it, or run again.") from None
    if (count := sum(map(len, tables))) < FEWEST_ROWS:
        raise InputError(f"{prefix} has only {count} samples. Let it run longer.")
    return names[2:], tables


def as_getdist(
    names: Sequence[str],
    tables: Sequence[Array],
    info: Mapping[str, Any],
    temperature: float = 1,
    *,
    markov: bool = False,
) -> MCSamples:
    """Return GetDist's `MCSamples` of a run's posterior, with its labels and hard edges.

    Parameters
    ----------
    names, tables
        As from `read_rows`.
    info
        The run's complete description, as in its updated.yaml.
    temperature
        The rows sample the posterior to the power 1 / `temperature`, and are reweighted.
    markov
        Whether the rows are correlated steps.
    """
    params = info["params"]
    kept = [name for name in names if name in params and not name.startswith("chi2__")]
    values = [table[:, [2 + names.index(name) for name in kept]] for table in tables]
    peak = min(table[:, 1].min() for table in tables)
    with NoLogging(logging.WARNING):  # GetDist takes uneven weights for outliers
        return MCSamples(
            samples=values,
            # The floor keeps GetDist from emptying a file that is far from the peak.
            weights=[
                t[:, 0] * np.exp((1 - temperature) * (t[:, 1] - peak)).clip(1e-20) for t in tables
            ],
            loglikes=[temperature * table[:, 1] for table in tables],
            names=[name if "prior" in params[name] else f"{name}*" for name in kept],
            labels=[mathtext(params[name].get("latex")) for name in kept],
            ranges=_ranges(dict(zip(kept, np.vstack(values).T, strict=True)), info),
            sampler="mcmc" if markov else "uncorrelated",
        )


def _ranges(values: Mapping[str, Array], info: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each parameter's hard limits. GetDist would smooth over any other, and close the contour."""
    ranges = {
        name: np.where(np.isnan(ends := np.array(limits, float)), (-np.inf, np.inf), ends)
        for name, limits in get_literal_param_ranges({n: info["params"][n] for n in values}).items()
    }
    for theory in (info.get("theory") or {}).values():
        for bounded, limits in (theory.get("bounds") or {}).items():
            for name in values:
                if aliases().get(name, name) == aliases().get(bounded, bounded):
                    ranges[name] = ranges[name].clip(*np.array(limits, float))
    # A function of one limited parameter, as S8 is of ln S8, ends where that does.
    some = {name: x[:: len(x) // 500 + 1] for name, x in values.items()}
    for name, other in permutations(values, 2):
        steps = np.diff(some[other][np.argsort(some[name])])
        if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
            ends = np.array([values[name].min(), values[name].max()])
            reached = np.abs(ends - ranges[name]) < 0.1 * values[name].std()
            own = np.array([values[other].min(), values[other].max()])
            reached = reached if steps.sum() > 0 else reached[::-1]
            ranges[other] = np.where(reached & np.isinf(ranges[other]), own, ranges[other])
    return {n: [end if np.isfinite(end) else None for end in ends] for n, ends in ranges.items()}


def effective_samples(samples: MCSamples, name: str) -> float:
    """Estimate the number of independent samples of a parameter in GetDist's `samples`."""
    weights, values = samples.weights, samples[name]
    counts = [weights.sum() ** 2 / (weights @ weights)]
    if samples.sampler == "mcmc":
        # Without the last zero, GetDist takes a correlation that never dies away for none at all.
        correlation = np.append(samples.getAutocorrelation(values, samples.numrows // 10), 0)
        counts.append(weights.sum() / samples.getCorrelationLength(values, corr=correlation))
        if len(files := np.split(np.arange(len(values)), samples.chain_offsets[1:-1])) > 1:
            means = np.array([np.average(values[rows], weights=weights[rows]) for rows in files])
            shares = [weights[rows].sum() for rows in files]
            scatter = np.average((means - samples.mean(name)) ** 2, weights=shares)
            if scatter > MOST_SCATTER * samples.var(name):
                counts.append(1)
    return float(min(counts))
