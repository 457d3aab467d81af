"""The Gaussian nuisance parameters that `CosmicShear`'s options describe."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...lensing.survey import Survey
from ...lensing.systematics import CalibratedSystematics, correlated_bins, numbered
from ...support import options
from ...support.gaussian import require_symmetric
from ...surveys.bin_order import bin_order
from ...surveys.text_tables import read_named_table

LABELS = {"dz": r"\delta z", "m": "m"}
LARGEST = 0.2  # of a mean or a width
# Lets a covariance be singular, as that of a calibration which all bins share is.
JITTER = 1e-10
MOST_TEMPLATES = 50
TAKEN = re.compile(r".*IA\d*|b_TA|A_bary|log10M\d+|(dz|uz|m|um)\d+")


class Calibrations:
    """A survey's redshift shifts, shear calibrations and additive templates.

    Parameters
    ----------
    given
        The options of `CosmicShear`.
    prefix, bins
        The survey's prefix, and its number of redshift bins.
    """

    def __init__(self, given: Mapping[str, Any], prefix: str, bins: int) -> None:
        self._given, self._prefix, self._bins = given, prefix, bins
        self._templates = _templates(given["templates"])

    @staticmethod
    def files(given: Mapping[str, Any]) -> list[Path]:
        """List the files that the options `given` name."""
        sources = [given[f"{name}_covariance"] for name in LABELS]
        sources += [template["values"] for template in _templates(given["templates"]).values()]
        return [Path(one).expanduser() for one in sources if isinstance(one, str | Path)]

    def params(self) -> dict[str, Any]:
        """Write the Cobaya parameters, leaving out the shifts and calibrations that are zero."""
        params: dict[str, Any] = {}
        for name, latex in LABELS.items():
            means, widths = self._per_bin(name, "mean", -LARGEST), self._per_bin(name, "sigma", 0)
            correlated = self._given[f"{name}_covariance"] is not None
            if correlated and widths.any():
                raise InputError(f"Give `{name}_sigma` or `{name}_covariance`, and not both.")
            for i, (mean, width) in enumerate(zip(means.tolist(), widths.tolist(), strict=True), 1):
                own, label = f"{self._prefix}_{name}{i}", f"{latex}_{{{i}}}"
                if correlated:
                    unit = _gaussian(0, 1, f"u_{{{name[-1]},{i}}}")
                    params[f"{self._prefix}_u{name[-1]}{i}"] = unit
                    params[own] = {"derived": True, "latex": label}
                elif mean or width:
                    params[own] = _gaussian(mean, width, label)
        for name, template in self._templates.items():
            label = r"\mathrm{" + name.replace("_", r"\_") + "}"
            params[f"{self._prefix}_{name}"] = _gaussian(template["mean"], template["sigma"], label)
        return params

    def optional(self) -> list[str]:
        """List the shifts and calibrations that a run may set, as no covariance derives them."""
        free = [name for name in LABELS if self._given[f"{name}_covariance"] is None]
        return [one for name in free for one in numbered(f"{self._prefix}_{name}", self._bins)]

    def template_means(self) -> dict[str, float]:
        """Give the mean amplitude of each template, by its parameter's name."""
        return {f"{self._prefix}_{name}": one["mean"] for name, one in self._templates.items()}

    def systematics(self, survey: Survey) -> CalibratedSystematics:
        """Build the nuisance model of a `survey` that has not been cut."""
        systematics = CalibratedSystematics(self._prefix, self._bins)
        for name in LABELS:
            if self._given[f"{name}_covariance"] is not None:
                mean, covariance = self._per_bin(name, "mean", -LARGEST), self._covariance(name)
                systematics.correlated.append(correlated_bins(self._prefix, name, mean, covariance))
        slots = survey.points.slot
        for name, template in self._templates.items():
            values = _numbers(f"templates: {name}: values", template["values"], len(slots))[0]
            if values.size != len(slots) or values.size not in values.shape:
                raise InputError(
                    f"The template {name} has {' × '.join(map(str, values.shape))} numbers. Give "
                    f"one column, with a number for each of the {len(slots)} shear points of "
                    f"{survey.name}, in their order and before any cut."
                )
            placed = systematics.contaminants[f"{self._prefix}_{name}"] = np.zeros(slots.max() + 1)
            placed[slots] = values.ravel()
        return systematics

    def _per_bin(self, name: str, moment: str, lowest: float) -> Array:
        option = f"{name}_{moment}"
        return options.per_bin(option, self._given[option], self._bins, lowest, LARGEST)

    def _covariance(self, name: str) -> Array:
        option, size = f"{name}_covariance", self._bins
        matrix, names = _numbers(option, self._given[option], size)
        if matrix.shape != (size, size):
            raise InputError(
                f"`{option}` has {' × '.join(map(str, matrix.shape))} numbers. Give a matrix with "
                f"a row and a column for each of the {size} bins, and no column of labels."
            )
        if names:
            matrix = matrix[np.ix_(*[bin_order(self._given[option], names)] * 2)]
        require_symmetric(matrix, f"`{option}`")
        variances = np.diag(matrix)
        if not 0 < variances.max() <= LARGEST**2:
            raise InputError(
                f"`{option}` has the largest variance {variances.max():.3g}, and needs one above 0 "
                f"and up to {LARGEST}². Give the covariance, not its inverse or the correlations."
            )
        matrix = (matrix + matrix.T) / 2 + JITTER * variances.max() * np.eye(size)
        if np.linalg.eigvalsh(matrix)[0] <= 0:
            raise InputError(
                f"`{option}` is no covariance, as it has a negative eigenvalue. Correct it, or "
                "give it with more digits."
            )
        return matrix


def _gaussian(mean: float, width: float, latex: str) -> dict[str, Any]:
    prior = {"prior": {"dist": "norm", "loc": mean, "scale": width}, "proposal": width}
    return (prior if width else {"value": mean}) | {"latex": latex}


def _templates(value: object) -> dict[str, dict[str, Any]]:
    found = {}
    listed = options.mapping("templates", value)
    options.integer("the number of templates", len(listed), 0, MOST_TEMPLATES)
    for name, entry in listed.items():
        if not re.fullmatch(r"[A-Za-z]\w*", str(name), re.ASCII) or TAKEN.fullmatch(name):
            raise InputError(
                f"A template cannot be named {name!r}. Use letters, digits and underscores, and "
                "not the name of another nuisance parameter."
            )
        option = f"templates: {name}"
        given = options.mapping(option, entry, ("values", "mean", "sigma"))
        if not {"values", "sigma"} <= given.keys():
            raise InputError(
                f"`{option}` needs `values`, and the width `sigma` of the prior on its amplitude. "
                "A width of 0 fixes the amplitude at `mean`."
            )
        found[name] = {
            "values": given["values"],
            "mean": options.number(f"{option}: mean", given.get("mean", 0)),
            "sigma": options.number(f"{option}: sigma", given["sigma"], 0),
        }
    return found


def _numbers(option: str, value: object, rows: int) -> tuple[Array, list[str]]:
    """Read a list of numbers or of rows, or a text file of so many `rows` and its column names."""
    if isinstance(value, str | Path):
        return read_named_table(Path(value).expanduser(), rows)
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not (numbers.ndim and np.isfinite(numbers).all()):
        raise InputError(f"`{option}` must list finite numbers, or name a text file of them.")
    return numbers, []
