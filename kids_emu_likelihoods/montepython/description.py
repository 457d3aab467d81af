"""A MontePython run's theory and parameters, as a Cobaya run's."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import norm

from .. import THEORIES
from ..plugin.theories.sharing import aliases
from ..support import options
from .bbn import BBN_FILE, locate_table, names_class_table

if TYPE_CHECKING:
    from .adapter import Adapter

# An open end of a prior is checked against the trained ranges this many steps from its start.
OPEN_END = 1000
# Cobaya needs names that Python could have.
NAMES = {"S_8": "S8", "100*theta_s": "theta_s_100", "100*theta_star": "theta_star_100"}
# MontePython's conversions of these miss the neutrinos of a `physics`. Under these names it
# passes them on, and the theory converts them.
UNCONVERTED = {"S_8": "S8", "Omega_m": "omegam", "omega_m": "omegamh2"}
NESTED_SAMPLERS = ("NS", "PC")


class Description:
    """The translation of a MontePython run into the input of a Cobaya model.

    Cobaya samples placeholders for MontePython's cosmological parameters. The theory's inputs are
    functions of those, through MontePython's own conversions.

    Parameters
    ----------
    data
        MontePython's `Data` object, with the run's parameters.
    likelihoods
        The run's likelihoods that come from this package.

    Attributes
    ----------
    info
        Cobaya's input, with the theory, likelihoods and parameters.
    fixed
        The fixed arguments of CLASS, under CLASS's names.
    ln_normalisation
        By likelihood, the constant that normalises its Gaussian priors in a nested-sampling run.
    """

    def __init__(self, data: Any, likelihoods: Sequence["Adapter"]) -> None:
        self._data = copy.copy(data)
        self._data.mcmc_parameters = {
            UNCONVERTED.get(name, name): copy.deepcopy(entry)
            for name, entry in data.mcmc_parameters.items()
            if entry["role"] != "derived"
        }
        self._given = dict(data.cosmo_arguments)
        self._cosmological = data.get_mcmc_parameters(["varying", "cosmo"])
        self._arguments = lru_cache(1)(self._convert)
        # From the names in Cobaya to those in MontePython.
        self.sampled = {f"cosmo_{i}": name for i, name in enumerate(self._cosmological)}

        entries = data.mcmc_parameters
        params: dict[str, Any] = {
            own: _parameter(entries[name]) | {"drop": True} for own, name in self.sampled.items()
        }
        start = [params[own]["ref"] for own in params]
        moved = [(1.001 + 1e-4 * i) * x + 1e-12 for i, x in enumerate(start)]
        first, second = self._convert(*start), self._convert(*moved)
        inputs = {name: self._input(name) for name in first if first[name] != second[name]}
        params |= {class_name(name): {"value": function} for name, function in inputs.items()}
        fixed = {name: value for name, value in first.items() if name not in inputs}
        self.fixed = {class_name(name): value for name, value in fixed.items()}
        for name in data.get_mcmc_parameters(["derived"]):
            params.setdefault(class_name(name), None)

        # By likelihood, the mean and width of each Gaussian prior that it applies.
        self.gaussians: dict[str, dict[str, tuple[float, float]]] = {}
        for likelihood in likelihoods:
            names = [name for name in likelihood.nuisance if name not in params]
            params |= self._nuisance(likelihood, {name: entries[name] for name in names})
        nested = data.command_line.method in NESTED_SAMPLERS
        self.ln_normalisation = {
            component: sum(_ln_normalisation(entries[n], *priors[n]) for n in priors if nested)
            for component, priors in self.gaussians.items()
        }

        theory, given = _theory(getattr(data, "kids_emu", None), fixed, likelihoods)
        self.needs_class = theory == "CLASS" or given.get("outside") == "class"
        if theory == "CLASS":
            locate_table(given["extra_args"], data.path["cosmo"])
        elif names_class_table(given["extra_args"], data.path["cosmo"]):
            del given["extra_args"][BBN_FILE]  # the choice moves P(k) and r_drag by under 10⁻⁴
        self.info = {
            "theory": {f"kids_emu_likelihoods.{theory}": given},
            "likelihood": {one.component: dict(one.options) for one in likelihoods},
            "params": {n: p for n, p in params.items() if p is not None or n not in self.fixed},
        }

    def _nuisance(self, likelihood: "Adapter", entries: Mapping[str, Any]) -> dict[str, Any]:
        params = {name: _parameter(entry) for name, entry in entries.items()}
        applied = self.gaussians[likelihood.component] = {}
        for name in (name for name in params if "prior" in params[name]):
            self.sampled[name] = name
            prior = likelihood.defaults.get(name, {}).get("prior", {})
            if prior.get("dist") == "norm":
                params[name]["prior"] = prior
                if likelihood.applies_priors:
                    applied[name] = prior["loc"], prior["scale"]
        return params

    def _convert(self, *values: float) -> dict[str, Any]:
        """The arguments that MontePython would give CLASS."""
        for name, value in zip(self._cosmological, values, strict=True):
            entry = self._data.mcmc_parameters[UNCONVERTED.get(name, name)]
            entry["current"] = value / entry["scale"]
        self._data.cosmo_arguments = dict(self._given)
        self._data.update_cosmo_arguments()
        return self._data.cosmo_arguments

    def _input(self, name: str) -> Callable[..., Any]:
        placeholders = list(self.sampled)

        def value(**given: float) -> Any:
            return self._arguments(*map(given.get, placeholders))[name]

        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        value.__signature__ = inspect.Signature([inspect.Parameter(n, kind) for n in placeholders])  # type: ignore[attr-defined]
        return value


def _theory(
    chosen: Any, fixed: Mapping[str, Any], likelihoods: Sequence["Adapter"]
) -> tuple[str, dict]:
    """The theory that `data.kids_emu` chooses, and its options."""
    given: dict[str, Any] = {"path": "global"} | options.mapping("data.kids_emu", chosen)
    theory = options.choice("theory", given.pop("theory", "CLASS"), THEORIES)
    args = {**fixed, **options.mapping("extra_args", given.get("extra_args"))}
    # Cobaya would turn HMcode on, and so change a CMB likelihood that ran without it.
    supernovae_only = all("JLA" in one.component for one in likelihoods)
    if (
        theory == "CLASS"
        and supernovae_only
        and not given.get("physics")
        and "non linear" not in args
    ):
        args.setdefault("non_linear", "none")
    return theory, given | {"extra_args": args}


def _ln_normalisation(entry: Mapping[str, Any], mean: float, width: float) -> float:
    """Compute ln of the factor that normalises a Gaussian times the flat prior within its bounds.

    The evidence needs that. MontePython itself refuses a nested run with an open bound.
    """
    limits = _parameter(entry)["prior"]
    low, high = limits["min"], limits["max"]
    inside = norm.cdf(high, mean, width) - norm.cdf(low, mean, width)
    return float(np.log((high - low) / (np.sqrt(2 * np.pi) * width * inside)))


def class_name(name: str) -> str:
    """Translate the name of a parameter from MontePython's to CLASS's."""
    return NAMES.get(name) or aliases().get(name, name)


def _parameter(entry: Mapping[str, Any]) -> dict[str, Any]:
    (start, low, high, step), scale = entry["initial"], entry["scale"]
    if entry["status"] == "fixed":
        return {"value": start * scale}
    low = start - OPEN_END * step if low is None else low
    high = start + OPEN_END * step if high is None else high
    return {"prior": {"min": low * scale, "max": high * scale}, "ref": start * scale}
