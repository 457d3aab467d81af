"""CLASS's parameter names, and the ones that say the same thing in different ways."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from ..errors import InputError

AMPLITUDES = ("ln_A_s_1e10", "A_s", "sigma8", "S8")
EXPANSION_RATES = ("h", "H0")
BARYON_DENSITIES = ("omega_b", "Omega_b")
DARK_MATTER_DENSITIES = ("omega_cdm", "Omega_cdm", "Omega_m", "omega_m")
EVOLUTIONS = ("wa_fld", "w_early")  # the second is ours, and is w0 + wa
MASSES = ("m_ncdm", "mnu")  # of one neutrino, and of all
EQUIVALENTS = (
    *(AMPLITUDES, EXPANSION_RATES, BARYON_DENSITIES, DARK_MATTER_DENSITIES),
    *(EVOLUTIONS, MASSES),
)

FEEDBACK = ("c_min", "eta_0", "log10T_heat_hmcode")
PIVOT = 0.05  # 1/Mpc
# Among a run's settings, the value of a parameter that changes from point to point.
VARIES = "varying"

# In addition to those of Cobaya's classy.
ALIASES = {
    "logA": "ln_A_s_1e10",
    "ln10^{10}A_s": "ln_A_s_1e10",
    "ombh2": "omega_b",
    "omch2": "omega_cdm",
    "omegamh2": "omega_m",
    "omk": "Omega_k",
    "HMCode_logT_AGN": "log10T_heat_hmcode",
}
# CLASS's other spellings of its settings.
SPELLINGS = {
    "non linear": "non_linear",
    "HMcode_version": "hmcode_version",
    "hmcode version": "hmcode_version",
    "feedback model": "feedback_model",
}
# CLASS looks in these settings for each key in turn, and takes it to mean the value.
KEYWORDS = {
    "non_linear": {"halofit": "halofit", "hmcode": "hmcode", "no": "none"},
    "hmcode_version": {
        "15": "2016",
        "16": "2016",
        "20baryon": "2020_baryonic_feedback",
        "20_baryon": "2020_baryonic_feedback",
        "20": "2020",
    },
}


def as_class_reads(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Write CLASS's `settings` with one spelling for each non-linear model."""
    settings = {SPELLINGS.get(name, name): value for name, value in settings.items()}
    for name in KEYWORDS.keys() & settings.keys():
        found = (
            meant for key, meant in KEYWORDS[name].items() if key in str(settings[name]).lower()
        )
        settings[name] = next(found, settings[name])
    return settings


def equivalents(name: str) -> tuple[str, ...]:
    """List the parameters that set the same quantity as `name`, itself included."""
    return next((group for group in EQUIVALENTS if name in group), (name,))


def same_value(first: Any, second: Any) -> bool:
    """Say whether CLASS would read two settings as the same number or word."""
    try:
        return math.isclose(float(first), float(second), rel_tol=1e-6)
    except (TypeError, ValueError):
        return str(first).lower() == str(second).lower()


def require_unambiguous(names: Collection[str]) -> None:
    """Refuse two parameters that set the same quantity."""
    for name in names:
        group = equivalents(name)
        if len(given := [other for other in names if other in group]) > 1:
            quantity = "the amplitude" if group is AMPLITUDES else "the same quantity"
            raise InputError(
                f"{' and '.join(given)} both set {quantity}. Give one of them, and list the "
                "other as a derived parameter, or add `drop: true` if it only defines the first."
            )


def fixed(settings: Mapping[str, Any]) -> dict[str, float]:
    """Pick the settings that are fixed numbers, which CLASS also accepts as text."""
    numbers = {}
    for name, value in settings.items():
        with suppress(TypeError, ValueError):
            numbers[name] = float(value)
    return numbers


def without(args: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Copy `args`, leaving out the entries in `names`."""
    return {name: value for name, value in args.items() if name not in names}
