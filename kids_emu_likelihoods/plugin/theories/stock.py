"""Cobaya's wrappers of CLASS and CAMB: their settings, and one run of them outside the chain."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from cobaya.component import ComponentNotInstalledError
from cobaya.model import Model
from cobaya.theories.camb import CAMB
from cobaya.theories.classy import classy
from cobaya.theory import Theory

from ...arrays import Array
from ...cosmology.background import Background
from ...cosmology.boltzmann import (
    CLASSY_MISSING,
    K_MAX,
    NONLINEAR_SETTINGS,
    Solver,
    class_arguments,
    unread_by_class,
)
from ...cosmology.interface import Cosmology, Grid, resample
from ...cosmology.parameters import VARIES, without
from ...emulation.settings import EXTENT
from ...errors import InputError

# From CLASS's names to CAMB's, where the value is the same.
CAMB_NAMES = {
    "A_s": "As",
    "n_s": "ns",
    "alpha_s": "nrun",
    "Omega_k": "omk",
    "w0_fld": "w",
    "wa_fld": "wa",
    "log10T_heat_hmcode": "HMCode_logT_AGN",
}


def load_classy(path: str | None, ignore_obsolete: bool, packages_path: str | None) -> Any:
    """Import the classy module that Cobaya's own wrapper would use with these options."""
    try:
        info = {"path": path, "ignore_obsolete": ignore_obsolete}
        return classy(info, packages_path=packages_path).classy_module
    except ComponentNotInstalledError:
        raise InputError(CLASSY_MISSING) from None


def extra_args_of(theory: Theory) -> dict[str, Any]:
    """Gather a theory's `extra_args`, of which Cobaya's `camb` moves some elsewhere."""
    parts = ("extra_args", "initial_power_args", "nonlin_args")
    return {name: value for part in parts for name, value in getattr(theory, part, {}).items()}


def settings_of(theory: Theory, model: Model) -> dict[str, Any]:
    """Gather a theory's `extra_args` and input parameters, under the names that its code uses.

    A parameter that is not fixed has the value `VARIES`.
    """
    # In `post`, what is read from the chain passes for a constant, NaN.
    constants = {n: v for n, v in model.parameterization.constant_params().items() if v == v}
    inputs = (*theory.get_attr_list_with_helpers("input_params"), *theory.input_params_extra)
    given = extra_args_of(theory) | {name: constants.get(name, VARIES) for name in inputs}
    translate = getattr(theory, "translate_param", str)
    return {translate(name): value for name, value in given.items()}


def computed_by(
    theory: Theory, settings: Mapping[str, Any], extent: Grid, nonlinear: bool
) -> Cosmology:
    """Run the Boltzmann code behind `theory` once, outside the chain.

    Parameters
    ----------
    theory
        Cobaya's `camb` or `classy`, or our `CLASS`.
    settings
        All that the code is to be given, under its own names. CAMB also takes `S8`.
    extent
        P(k,z) is computed up to the last of its redshifts, and of its wavenumbers in 1/Mpc.
    nonlinear
        Whether the non-linear P is needed.
    """
    if isinstance(theory, CAMB):
        camb = theory.camb
        errors = (camb.CAMBError, camb.CAMBValueError, camb.CAMBUnknownArgumentError)
    elif isinstance(theory, classy):
        errors = (theory.classy_module.CosmoSevereError, theory.classy_module.CosmoComputationError)  # type: ignore[assignment]
    else:
        raise InputError(f"{theory} is neither CLASS nor CAMB, so it cannot be run on its own.")
    try:
        if isinstance(theory, CAMB):
            return CambCosmology(theory.camb, settings, extent, nonlinear)
        return _class_run(theory.classy_module, settings, extent, nonlinear)
    except errors as error:
        raise InputError(f"{theory} fails at {dict(settings)}: {error}") from None


def in_camb_names(params: Mapping[str, float]) -> dict[str, float]:
    """Translate parameters from any of CLASS's ways to give them, to CAMB's way."""
    background = Background.from_params({"N_ncdm": 1, "w0_fld": -1, **params})
    found = {"H0": 100 * background.h, "ombh2": background.omega_b, "omch2": background.omega_cdm}
    if "ln_A_s_1e10" in params:
        found["As"] = 1e-10 * np.exp(params["ln_A_s_1e10"])
    if "w_early" in params:
        found["wa"] = background.wa
    converted = set(background.derived()) - {"mnu", "m_ncdm", *CAMB_NAMES} | {"ln_A_s_1e10"}
    return found | {CAMB_NAMES.get(n, n): v for n, v in without(params, converted).items()}


def _class_run(module: Any, settings: Mapping[str, Any], extent: Grid, nonlinear: bool) -> Solver:
    args = without(settings, (*EXTENT, "lensing", "modes"))
    args = args if nonlinear else without(args, NONLINEAR_SETTINGS)
    args |= {"output": "mPk", K_MAX: extent.k[-1], "z_max_pk": extent.z[-1]}
    # With no CMB to compute, CLASS refuses the settings that only the CMB needs.
    args = without(args, unread_by_class(module, args, "mPk") or ())
    return Solver(module.Class, class_arguments(module.Class, args))


class CambCosmology:
    """One run of CAMB, as a `Cosmology`. The arguments are as in `computed_by`."""

    def __init__(self, camb: Any, settings: Mapping[str, Any], extent: Grid, nonlinear: bool):
        z = np.expm1(np.linspace(np.log1p(extent.z[-1]), 0, 30))
        of_the_cmb = inspect.signature(camb.CAMBparams.set_for_lmax).parameters
        given = without(settings, ("sigma8", "S8", *of_the_cmb))
        given |= {"redshifts": z, "kmax": extent.k[-1]}
        params = camb.set_params(**given | {"WantCls": False, "Want_CMB": False})
        params.NonLinear = "NonLinear_pk" if nonlinear else "NonLinear_none"
        self._results = results = camb.get_results(params)
        self.Omega_m, self.Omega_k = params.omegam, params.omk
        if "S8" in settings or "sigma8" in settings:
            sigma8 = settings.get("sigma8") or settings["S8"] / (self.Omega_m / 0.3) ** 0.5
            results.Params.InitPower.As *= (sigma8 / results.get_sigma8_0()) ** 2
            results.power_spectra_from_transfer()

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Give χ and c/H in Mpc, each of shape (len(grid.z),)."""
        return self._results.comoving_radial_distance(grid.z), 1 / self._results.h_of_z(grid.z)

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Give ln P(k,z), with P in Mpc³, of shape (len(grid.z), len(grid.k))."""
        k, z, power = self._results.get_linear_matter_power_spectrum(
            hubble_units=False, k_hunit=False, nonlinear=nonlinear
        )
        return resample(np.log(power), Grid(z, k), grid)
