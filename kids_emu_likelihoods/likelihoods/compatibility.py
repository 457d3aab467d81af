"""Checks that a theory's settings suit a shear likelihood, under CLASS's or CAMB's names."""

from collections.abc import Mapping
from typing import Any

from ..cosmology.parameters import same_value
from ..errors import InputError

CURVATURE = ("Omega_k", "omk", "omegak")
# Each feedback parameter's value for dark matter alone, if it has one.
DARK_MATTER_ONLY = {
    "c_min": 3.13,
    "eta_0": 0.603,
    "log10T_heat_hmcode": None,
    "feedback model": "emu_dmonly",
    "HMCode_A_baryon": 3.13,
    "HMCode_eta_baryon": 0.603,
    "HMCode_logT_AGN": None,
}
FEEDBACK_VERSIONS = {"hmcode_version": "baryon", "halofit_version": "feedback"}


def require_flat(settings: Mapping[str, Any]) -> None:
    """Refuse curvature, which the projection leaves out."""
    for name in CURVATURE:
        if not same_value(settings.get(name, 0), 0):
            raise InputError(f"Cosmic shear is modelled in flat space only. Remove {name}.")


def feedback_setting(settings: Mapping[str, Any]) -> str | None:
    """The setting that gives the theory's P(k) baryon feedback, if there is one."""
    for name, value in settings.items():
        if name in DARK_MATTER_ONLY and not same_value(value, DARK_MATTER_ONLY[name]):
            return name
        if name in FEEDBACK_VERSIONS and FEEDBACK_VERSIONS[name] in str(value).lower():
            return name
    return None
