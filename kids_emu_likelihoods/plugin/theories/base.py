"""The options that mean the same on every theory."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cobaya.model import Model
from cobaya.tools import str_to_list

from ...cosmology.neutrinos import massive_neutrinos
from ...cosmology.parameters import SPELLINGS
from ...emulation.evaluator import Evaluator
from ...emulation.settings import likely_physics
from ...emulation.trained_files import load_emulator, trained_file
from ...errors import InputError
from ...inference.compression.moped import Compressed
from ...inference.compression.problem import Compressible, Likelihood
from ...inference.compression.training import plain_moped
from ...inference.space import RunSpace
from ...support import options
from ..component import Component
from ..hooks import Assembly
from .sharing import aliases
from .stock import load_classy, settings_of

NUISANCE = r"(kv450|kids450|k1000|legacy|des|shear|jla|sbi)_"
UNPREFIXED = r"(A2?|eta2?|beta)_IA\d*|b_TA|A_bary|[du]z\d+"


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
        """Check the options, and rename the keys of `bounds` and `extra_args` to CLASS's names."""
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
        self.compressed: dict[Any, Likelihood] = {}  # the compressed form of each likelihood

    def join_run(self, assembly: Assembly) -> None:
        """Note whether this is `cobaya post`, and read `m_ncdm` as `mnu` if `renames` says so."""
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

    def settings(self, model: Model) -> dict[str, Any]:
        """Gather the run's `extra_args` and cosmological parameters, under CLASS's names.

        A parameter that is not fixed has the value `VARIES`.
        """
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
        """Give the CLASS settings that the option `physics` stands for, if it is set."""
        if not self.physics:
            return {}
        physics = load_emulator(self.physics).physics
        return {**physics.extra_args, **physics.defaults}

    def translated(self, params: Mapping[str, float]) -> dict[str, float]:
        """Rename `params` from the run's names to CLASS's."""
        return {self.renames.get(name, name): value for name, value in params.items()}

    def is_self_contained(self, model: Model) -> bool:
        """Say whether the sampled parameters fix the cosmology, with no other theory or chain."""
        constants = model.parameterization.constant_params()
        stored = any(math.isnan(constants.get(name, 0)) for name in self.input_params)
        return not (stored or self.input_params_extra)

    def compressed_likelihoods(self, run: Model, evaluator: Evaluator) -> dict[Any, Likelihood]:
        """Map each compressible likelihood of the Cobaya model `run` to its compressed form."""
        if not self.is_self_contained(run):
            self.mpi_info("Part of the cosmology is not sampled, so no likelihood is compressed.")
            return {}
        if not any(self in components for components in run.sampled_dependence.values()):
            self.mpi_info("The cosmology is fixed, so no likelihood is compressed.")
            return {}
        found = {
            one: self.compress(one, model, RunSpace(run, self, one, evaluator))
            for one in run.likelihood.values()
            if (model := hasattr(one, "compressible") and one.compressible(self))
        }
        return {one: model for one, model in found.items() if model}

    def compress(self, likelihood: Any, model: Compressible, space: RunSpace) -> Likelihood | None:
        """Compress `model`, the physics of `likelihood`, by MOPED over the prior `space`."""
        compression = plain_moped(model, space)
        self.mpi_info("%s is compressed to %d numbers.", likelihood, len(compression.data))
        return Compressed(model, compression)

    def load_classy(self) -> Any:
        """Import the classy module that Cobaya's own wrapper would use."""
        return load_classy(self.path, self.ignore_obsolete, self.packages_path)

    def reject(self, reason: str, detail: object) -> bool:
        """Return `False`, which rejects a point in `calculate`, and warn once for each reason."""
        if reason not in self._rejections:
            self._rejections.add(reason)
            self.log.warning("Rejecting points %s. The first has %s", reason, detail)
        return False
