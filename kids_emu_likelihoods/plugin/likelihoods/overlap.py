"""Refusing likelihoods that measure the same objects, which would count those twice."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from cobaya.input import update_info
from cobaya.likelihood import LikelihoodCollection
from cobaya.theory import TheoryCollection
from cobaya.tools import str_to_list

from ...arrays import Array
from ...cosmology.parameters import without
from ...errors import InputError
from ...lensing.survey import Survey
from ..hooks import Assembly, is_ours, packages_path

SUPERNOVAE = "SN"  # Cobaya's `type` for them
COBAYAS_DES = "des_y1."  # the start of their names
SAME_REDSHIFT = 1e-3  # between the mean redshifts of a bin in two files


class ShearCatalogue(NamedTuple):
    """What tells a shear likelihood's galaxies apart from another's, before any cut."""

    survey: str | None  # if it is known. All releases of one survey share galaxies.
    values: frozenset[str]  # of the data, to five figures
    statistics: frozenset[str]
    mean_redshifts: Array

    @classmethod
    def of(cls, survey: Survey, name: str | None) -> "ShearCatalogue":
        """Summarise an uncut `survey`. It is a release of the survey with this `name`."""
        z, density = survey.sources.z, survey.sources.mean.density
        return cls(
            name,
            frozenset(f"{value:.4e}" for value in survey.data if value),
            frozenset(name.partition("_")[0] for name in survey.points.statistic),
            np.asarray(np.trapezoid(z * density, z)),
        )

    def overlap(self, other: "ShearCatalogue") -> bool:
        """Say whether two samples share galaxies, judging by their data values and n(z)."""
        if len(self.values & other.values) > min(len(self.values), len(other.values)) / 2:
            return True
        # Two patches of one survey share n(z) too, but they come in the same statistic.
        same_nz = self.mean_redshifts.shape == other.mean_redshifts.shape and np.allclose(
            self.mean_redshifts, other.mean_redshifts, rtol=0, atol=SAME_REDSHIFT
        )
        patches = self.statistics & other.statistics and not (self.survey or other.survey)
        return same_nz and not patches


class _Entry(NamedTuple):
    name: str
    is_ours: bool
    allow_overlap: bool
    types: list[str]
    galaxies: ShearCatalogue | None

    @property
    def survey(self) -> str | None:
        if self.galaxies:
            return self.galaxies.survey
        return "DES" if self.name.startswith(COBAYAS_DES) else None


def require_independent(assembly: Assembly) -> None:
    """Refuse a run in which one of our likelihoods shares objects with another likelihood.

    Every compilation of supernovae shares some with JLA. In `post`, the likelihoods that the
    chain keeps count too.
    """
    entries = [_entry(name, one) for name, one in assembly.model.likelihood.items()]
    added = {entry.name for entry in entries}
    if assembly.post:
        needs_data = any(entry.galaxies or entry.survey for entry in entries)
        entries += [_kept(*item, needs_data) for item in assembly.post.likelihoods.items()]
    for first, second in combinations(entries, 2):
        pair = (first, second)
        if first.name not in added or any(one.allow_overlap for one in pair):
            continue
        if all(SUPERNOVAE in one.types for one in pair) and any(one.is_ours for one in pair):
            objects = "supernovae"
        elif first.survey and first.survey == second.survey and any(one.is_ours for one in pair):
            objects = f"{first.survey} galaxies"
        elif first.galaxies and second.galaxies and first.galaxies.overlap(second.galaxies):
            objects = f"{first.survey} galaxies" if first.survey else "galaxies"
        else:
            continue
        raise InputError(
            f"{first.name} and {second.name} measure the same {objects}, so multiplying them "
            "would count those twice. Keep one, or set `allow_overlap: true` on one of ours to "
            "combine them as if they were independent."
        )


def _entry(name: str, likelihood: Any) -> _Entry:
    ours = hasattr(likelihood, "join_run")
    allowed = ours and bool(getattr(likelihood, "allow_overlap", False))
    galaxies = getattr(likelihood, "galaxies", None) if ours else None
    return _Entry(name, ours, allowed, likelihood.type_list, galaxies)


def _kept(name: str, given: Mapping[str, Any], needs_data: bool) -> _Entry:
    """A likelihood of the chain, of which `post` has only the options."""
    if not is_ours(name, given):
        return _Entry(name, False, False, str_to_list(given.get("type") or []), None)
    info: Any = update_info({"likelihood": {name: without(given, ["type"])}})
    options = info["likelihood"][name]
    if needs_data and "baryons" in options:
        theories = TheoryCollection({})
        loaded = LikelihoodCollection(info["likelihood"], packages_path(), theory=theories)
        return _entry(name, loaded[name])
    allowed = options.get("allow_overlap") is True
    return _Entry(name, True, allowed, str_to_list(options.get("type") or []), None)
