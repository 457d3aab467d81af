"""The options that mean the same on every theory."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cobaya.tools import str_to_list

from .. import options
from ..cobaya_hooks import Assembly
from ..component import Component
from ..compression.problem import Compressible
from ..compression.training import plain_moped
from ..cosmology.neutrinos import massive_neutrinos
from ..cosmology.parameters import SPELLINGS
from ..errors import InputError
from .evaluator import Evaluator
from .settings import likely_physics
from .sharing import aliases
from .space import RunSpace
from .stock import load_classy, settings_of
from .trained_files import load_emulator, trained_file

NUISANCE = r"(kv450|kids450|k1000|shear|jla|sbi)_"
UNPREFIXED = r"A_IA|eta_IA|A_bary|[du]z\d+"


def require_prefixed(names: Iterable[str]) -> None:
    """Refuse a nuisance parameter among `names`, which no likelihood has taken."""
    if bare := [name for name in names if re.fullmatch(UNPREFIXED, name)]:
        raise InputError(
            f"No likelihood of this run has {bare[0]}. Put the survey's prefix before it, such "
            "as kv450_, k1000_ or shear_."
        )


class CosmologyTheory(Component):
    """A theory that takes CLASS's parameters."""

    physics: str | None
    bounds: Mapping[str, Any] | None
    outside: str
    compression: str | None
    variance: bool
    path: str
    ignore_obsolete: bool
    extra_args: dict[str, Any]
    renames: dict[str, str]
    _has_surrogates = False

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        physics = options["physics"] or likely_physics(options["extra_args"])
        return [trained_file(physics)] if physics else []

    @classmethod
    def get_modified_defaults(cls, defaults: dict, input_options: Any = None) -> dict:
        defaults = defaults | {"renames": dict(aliases())}
        return super().get_modified_defaults(defaults, input_options)

    def read_options(self) -> None:
        """Check the options, and put CLASS's names on them."""
        self.check_options()
        self.outside = options.choice("outside", self.outside, ("error", "class", "reject"))
        if self.compression is not None:
            self.compression = options.choice("compression", self.compression, ("moped", "file"))
        if (self.variance or self.compression == "file") and not self._has_surrogates:
            self.mpi_info("`variance` and `compression: file` apply to MopedEmulator only.")
        self.bounded = {
            self.renames.get(name, name): options.interval(f"bounds: {name}", limits)
            for name, limits in options.mapping("bounds", self.bounds).items()
        }
        self.extra_args = {
            (self.renames | SPELLINGS).get(name, name): value
            for name, value in options.mapping("extra_args", self.extra_args).items()
        }
        self._rejections: set[str] = set()

    def join_run(self, assembly: Assembly) -> None:
        super().join_run(assembly)
        self._in_post = assembly.post is not None
        # Cobaya's generator writes the total mass as `m_ncdm: {value: 0.06, renames: mnu}`.
        entry = assembly.model.info()["params"].get("m_ncdm")
        if isinstance(entry, Mapping) and "mnu" in str_to_list(entry.get("renames") or []):
            if massive_neutrinos({"N_ncdm": 1} | self.extra_args) > 1:
                raise InputError(
                    "`m_ncdm` is the mass of each of this run's neutrinos, but `renames: mnu` "
                    "calls it their sum. Give the sum as `mnu`, or remove `renames`."
                )
            self.renames = self.renames | {"m_ncdm": "mnu"}

    def get_allow_agnostic(self) -> bool:
        # In `post`, what no component takes is mostly the nuisance of the chain's likelihoods.
        return not getattr(self, "_in_post", False)

    def must_provide(self, **requirements: Any) -> None:
        # Cobaya would take these derived parameters for its products of the same names.
        safe = {"Omega_b": "omegab", "Omega_cdm": "omegac"}
        self._must_provide: dict = self._must_provide or {
            safe.get(p, p): None for p in self.output_params
        }
        super().must_provide(**{n if v else safe.get(n, n): v for n, v in requirements.items()})

    def settings(self, model: Any) -> dict[str, Any]:
        """The run's `extra_args` and cosmological parameters, under CLASS's names."""
        names = [self.renames.get(name, name) for name in (*self.input_params, *self.extra_args)]
        if twice := {name for name in names if names.count(name) > 1}:
            raise InputError(f"{', '.join(twice)} is given twice, under two names. Remove one.")
        if stray := [name for name in names if re.match(NUISANCE, name)]:
            raise InputError(
                f"No likelihood of this run has {stray[0]}, with the options that it has. Check "
                "the name with `cobaya-doc`, or remove it."
            )
        require_prefixed(names)
        return settings_of(self, model)

    def implied_settings(self) -> Mapping[str, Any]:
        """The CLASS settings that `physics` stands for."""
        if not self.physics:
            return {}
        physics = load_emulator(self.physics).physics
        return {**physics.extra_args, **physics.defaults}

    def translated(self, params: Mapping[str, float]) -> dict[str, float]:
        """`params` under CLASS's names."""
        return {self.renames.get(name, name): value for name, value in params.items()}

    def is_self_contained(self, model: Any) -> bool:
        """Whether the sampled parameters fix the cosmology, with no other theory or chain."""
        constants = model.parameterization.constant_params()
        stored = any(math.isnan(constants.get(name, 0)) for name in self.input_params)
        return not (stored or self.input_params_extra)

    def compress_likelihoods(self, run: Any, evaluator: Evaluator) -> None:
        """Offer `compress` each likelihood of the run that can take it."""
        if not self.is_self_contained(run):
            self.mpi_info("Part of the cosmology is not sampled, so no likelihood is compressed.")
            return
        if not any(self in components for components in run.sampled_dependence.values()):
            self.mpi_info("The cosmology is fixed, so no likelihood is compressed.")
            return
        for likelihood in run.likelihood.values():
            if model := hasattr(likelihood, "compressible") and likelihood.compressible(self):
                self.compress(likelihood, model, RunSpace(run, self, likelihood, evaluator))

    def compress(self, likelihood: Any, model: Compressible, space: RunSpace) -> None:
        """Make a likelihood compare its own prediction after plain MOPED."""
        compression = plain_moped(model, space)
        finish = model.finish(compression)
        self.mpi_info("%s is compressed to %d numbers.", likelihood, len(compression.data))
        likelihood.use_compressed(
            lambda v: finish(compression.vectors @ likelihood.uncompressed(v), v)
        )

    def load_classy(self) -> Any:
        """The classy module that Cobaya's own wrapper would use."""
        return load_classy(self.path, self.ignore_obsolete, self.packages_path)

    def reject(self, reason: str, detail: object) -> bool:
        """Give a point zero posterior, and say so the first time for each reason."""
        if reason not in self._rejections:
            self._rejections.add(reason)
            self.log.warning("Rejecting points %s. The first has %s", reason, detail)
        return False
