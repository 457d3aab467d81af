"""Running CLASS so that it gives a non-linear P(k,z) at every point of a wide prior."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.interpolate import CubicSpline

from ..arrays import Array
from ..errors import InputError
from .background import DEFAULTS
from .continuation import ANCHORS, STEP, Boost, small_scale_amplitude
from .interface import Grid, resample
from .names import ACOUSTIC_SCALES
from .neutrinos import massive_neutrinos, with_m_ncdm
from .parameters import AMPLITUDES, FEEDBACK, SPELLINGS, without

if TYPE_CHECKING:
    from classy import Class

K_MAX = "P_k_max_1/Mpc"
NONLINEAR_SETTINGS = (*SPELLINGS, *SPELLINGS.values(), "z_infinity", "nk_wiggle", *FEEDBACK)
UNREAD = "did not read input parameter(s): "
# CLASS's errors when it has one or two non-linear time steps.
TOO_LINEAR = "Not enough redshifts"
ROWS_NEEDED = 4
CLASSY_MISSING = (
    "CLASS's Python module, classy, is not installed. Run `pip install classy`, which needs "
    "a C compiler, or install your own build."
)

# The parameters that `get_current_derived_parameters` lacks, or runs more of CLASS for.
DERIVED: dict[str, Callable[["Class"], float]] = {
    "S8": lambda cosmo: cosmo.sigma8() * (cosmo.Omega_m() / 0.3) ** 0.5,
    "h": lambda cosmo: cosmo.h(),
    "H0": lambda cosmo: 100 * cosmo.h(),
    "Omega_m": lambda cosmo: cosmo.Omega_m(),
    "omega_m": lambda cosmo: cosmo.Omega_m() * cosmo.h() ** 2,
    "omega_b": lambda cosmo: cosmo.omega_b(),
    "Omega_b": lambda cosmo: cosmo.Omega_b(),
    "omega_cdm": lambda cosmo: cosmo.Omega0_cdm() * cosmo.h() ** 2,
    "Omega_cdm": lambda cosmo: cosmo.Omega0_cdm(),
    "Omega_nu": lambda cosmo: cosmo.Omega_nu,
    "Omega_k": lambda cosmo: cosmo.Omega0_k(),
    "T_cmb": lambda cosmo: cosmo.T_cmb(),
    "rs_drag": lambda cosmo: cosmo.rs_drag(),
}


class NoNonlinearPower(Exception):
    """CLASS's non-linear method has broken down at this point."""


@dataclass(frozen=True)
class MatterPower:
    """The matter power spectrum of one CLASS run, in tables of shape (len(z), len(k)).

    `k` is in 1/Mpc, `ln_linear` is ln P in Mpc³, and `ln_boost` is ln(P_nl/P_lin).
    """

    k: Array
    z: Array
    ln_linear: Array
    ln_boost: Array
    # The boost is CLASS's own up to this redshift, and continued beyond. It is negative
    # if the boost is continued throughout.
    z_nonlinear: float


class Solver:
    """One CLASS run as a `Cosmology`, with a non-linear P(k,z) even where CLASS gives none.

    Parameters
    ----------
    new_class
        Makes an empty `classy.Class`.
    args
        CLASS's input, as from `class_arguments`.
    cosmo
        The `classy.Class` that is to hold the run, by default a new one. Its other products are
        CLASS's own.
    """

    def __init__(
        self,
        new_class: Callable[[], "Class"],
        args: Mapping[str, Any],
        cosmo: "Class | None" = None,
    ) -> None:
        self.new_class = new_class
        self.args = dict(args)
        self.cosmo = cosmo or new_class()
        self._boosts: dict[bool, Boost] = {}
        try:
            compute(self.cosmo, self.args)
        except Exception as error:
            if TOO_LINEAR not in str(error):
                raise
            compute(self.cosmo, without(self.args, NONLINEAR_SETTINGS))

    @property
    def Omega_m(self) -> float:
        """The matter density today, massive neutrinos included."""
        return float(self.cosmo.Omega_m())

    @property
    def Omega_k(self) -> float:
        """The curvature today."""
        return float(self.cosmo.Omega0_k())

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Compute the comoving radial distance χ and c/H, in Mpc, each of shape (len(grid.z),)."""
        chi, rate = self.cosmo.z_of_r(grid.z)
        return chi, 1 / rate

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Compute ln P in Mpc³, of shape (len(grid.z), len(grid.k))."""
        if not nonlinear:
            k, z, ln_linear = _linear(self.cosmo, cb=False)
            return resample(ln_linear, Grid(z, k), grid)
        own = self.spectra()
        return resample(own.ln_linear + own.ln_boost, Grid(own.z, own.k), grid)

    def __getitem__(self, name: str) -> float:
        """Give an input or derived parameter, by CLASS's name for it."""
        if name in self.args:
            return self.args[name]
        if name in ("w0_fld", "wa_fld"):
            return DEFAULTS[name]
        if name == "w_early":
            return float(self["w0_fld"]) + float(self["wa_fld"])
        if name in ("mnu", "m_ncdm"):
            return self._neutrino_mass(total=name == "mnu")
        if name in DERIVED:
            return float(DERIVED[name](self.cosmo))
        return self.cosmo.get_current_derived_parameters([name])[name]

    def _neutrino_mass(self, *, total: bool) -> float:
        if not (count := massive_neutrinos(self.args)):
            return 0.0
        if "m_ncdm" not in self.args:  # they were given by their density
            return self.cosmo.Omega_nu * self["h"] ** 2 * 93.14 / (1 if total else count)
        masses = np.array(str(self.args["m_ncdm"]).split(","), float)
        return float(np.sum(masses * np.array(str(self.args.get("deg_ncdm", 1)).split(","), float)))

    def spectra(
        self, z: Array | None = None, k: Array | None = None, *, cb: bool = False
    ) -> MatterPower:
        """Tabulate the linear P(k,z) and its non-linear boost.

        Parameters
        ----------
        z, k
            The redshifts, and the wavenumbers in 1/Mpc. By default they are CLASS's own nodes.
        cb
            Whether to take cold dark matter and baryons alone, without massive neutrinos.
        """
        own_k, own_z, ln_linear = _linear(self.cosmo, cb)
        amplitude = self._amplitude(self.cosmo)
        if cb not in self._boosts:
            self._boosts[cb] = self._boost(amplitude[0], cb)
        boost = self._boosts[cb]
        z_nonlinear = float(np.interp(-boost.lowest_known, -amplitude, own_z))
        if amplitude[0] < STEP * boost.anchor:
            z_nonlinear = -1.0

        z, k = own_z if z is None else z, own_k if k is None else k
        ln_linear = CubicSpline(np.log1p(own_z), ln_linear)(np.log1p(z))
        ln_linear = CubicSpline(np.log(own_k), ln_linear, axis=1)(np.log(k))
        amplitude = np.exp(CubicSpline(np.log1p(own_z), np.log(amplitude))(np.log1p(z)))
        return MatterPower(k, z, ln_linear, boost(amplitude, k), z_nonlinear)

    def _amplitude(self, cosmo: "Class") -> Array:
        k, _, ln_linear = _linear(cosmo, cb=False)
        return small_scale_amplitude(k, ln_linear, min(self.args.get(K_MAX, np.inf), k[-1]))

    def _boost(self, amplitude_today: float, cb: bool) -> Boost:
        anchor = ANCHORS["halofit" if "halofit" in self.args["non_linear"].lower() else "hmcode"]
        shortfall = STEP * anchor / amplitude_today
        if shortfall <= 1 and self.cosmo.nonlinear_method:
            boost = self._read_boost(self.cosmo, anchor, cb)
            if len(boost.amplitude) >= ROWS_NEEDED:
                return boost
        # There is nothing to continue from, so learn it from a rescaled run that is only
        # just non-linear today, in finer time steps.
        rescaled = without(self.args, (*AMPLITUDES, "z_pk", "lensing", "l_max_scalars")) | {
            "output": "mPk",
            "A_s": self["A_s"] * max(shortfall, 1) ** 2,
            "z_max_pk": 1.5,
            "perturbations_sampling_stepsize": 0.02,
        }
        boost = self._read_boost(compute(self.new_class(), rescaled), anchor, cb)
        if len(boost.amplitude) < 2:
            raise NoNonlinearPower("CLASS gives no finite non-linear power at any amplitude")
        return boost

    def _read_boost(self, cosmo: "Class", anchor: float, cb: bool) -> Boost:
        k, z, ln_linear = _linear(cosmo, cb)
        values = np.log(cosmo.get_pk_all(k, z, nonlinear=True, cdmbar=cb)) - ln_linear
        nonlinear = np.abs(values).max(axis=1) > 1e-6
        # The last row before CLASS gives up can differ between identical calls.
        rows = len(z) if nonlinear.all() else max(np.argmin(nonlinear) - 1, 0)
        return Boost(self._amplitude(cosmo)[:rows][::-1], k, values[:rows][::-1], anchor)


def import_classy() -> ModuleType:
    """Import CLASS's Python module, or raise an `InputError` that says how to install it."""
    try:
        import classy
    except ImportError:
        raise InputError(CLASSY_MISSING) from None
    return classy


def compute(cosmo: "Class", args: Mapping[str, Any]) -> "Class":
    """Run a `classy.Class` on `args` and nothing that it held before."""
    cosmo.empty()
    cosmo.set(args)
    cosmo.compute()
    return cosmo


def unread_by_class(
    module: ModuleType, args: Mapping[str, Any], output: str = "mPk tCl pCl lCl"
) -> set[str] | None:
    """Find which of `args` a build of CLASS does not know, or has no use for with that `output`.

    `module` is its classy. The result is `None` if CLASS stops at another fault first.
    """
    # Each of these would start a search, and every build reads them.
    searched = (*AMPLITUDES, *ACOUSTIC_SCALES)
    cosmo = module.Class()
    cosmo.set(without(_in_class_terms(args), searched) | {"output": output})
    try:
        cosmo.compute(["input"])
    except module.CosmoSevereError as error:
        _, found, listed = str(error).partition(UNREAD)
        return set(listed.strip().split(", ")) if found else None
    return set()


def _in_class_terms(args: Mapping[str, Any]) -> dict[str, Any]:
    if "w_early" in args:
        args = without(args, ["w_early"]) | {"wa_fld": args["w_early"] - args.get("w0_fld", -1)}
    return with_m_ncdm(args)


def class_arguments(new_class: Callable[[], "Class"], args: Mapping[str, Any]) -> dict[str, Any]:
    """Rewrite `args` for CLASS: wa_fld in place of w_early, m_ncdm of mnu, and A_s of σ8 or S8.

    CLASS would find A_s by running everything twice. A short linear run is enough.
    """
    args = _in_class_terms(args)
    name = next((name for name in ("sigma8", "S8") if name in args), None)
    if name is None:
        return dict(args)
    trial_A_s = 2e-9
    unused = (name, "z_pk", "z_max_pk", "lensing", "l_max_scalars", *NONLINEAR_SETTINGS)
    trial = without(args, unused) | {"output": "mPk", K_MAX: 4.0, "A_s": trial_A_s}
    found = Solver(new_class, trial)[name]
    return without(args, [name]) | {"A_s": trial_A_s * (args[name] / found) ** 2}


def _linear(cosmo: "Class", cb: bool) -> tuple[Array, Array, Array]:
    power, k, z = cosmo.get_pk_and_k_and_z(nonlinear=False, only_clustering_species=cb)
    return k, z[::-1], np.log(power.T[::-1])
