"""Whether a theory's P(k,z) has baryon feedback, by the rules of CLASS's and CAMB's own source."""

from collections.abc import Mapping
from typing import Any

from .parameters import as_class_reads, same_value

# HMcode-2016's concentration and bloating for dark matter alone.
DARK_MATTER_ONLY = (3.13, 0.603)
# CAMB takes these by name or by number.
CAMB_HMCODE_2016 = ("mead", "mead2015", "mead2016", "5", "8")
CAMB_HMCODE_FEEDBACK = ("mead2020_feedback", "10")


def feedback_in_class(settings: Mapping[str, Any]) -> str | None:
    """Name the one of CLASS's `settings` that turns feedback on, if any does."""
    settings = as_class_reads(settings)
    if settings.get("non_linear", "hmcode") != "hmcode":
        return None
    version = settings.get("hmcode_version")
    if version != "2016":
        return "hmcode_version" if version == "2020_baryonic_feedback" else None
    if "dmonly" not in str(settings.get("feedback_model", "dmonly")):
        return "feedback_model"
    return _changed(settings, ("c_min", "eta_0"))


def feedback_in_camb(settings: Mapping[str, Any]) -> str | None:
    """Name the one of CAMB's `settings` that turns feedback on, if any does."""
    if settings.get("SPk_feedback"):
        return "SPk_feedback"
    if "External" in str(settings.get("non_linear_model")):
        return "use_non_linear_ratio"  # whatever is behind it cannot be seen from here
    version = str(settings.get("halofit_version", "mead2020"))
    if version in CAMB_HMCODE_2016:
        return _changed(settings, ("HMCode_A_baryon", "HMCode_eta_baryon"))
    return "halofit_version" if version in CAMB_HMCODE_FEEDBACK else None


def _changed(settings: Mapping[str, Any], names: tuple[str, str]) -> str | None:
    for name, value in zip(names, DARK_MATTER_ONLY, strict=True):
        if not same_value(settings.get(name, value), value):
            return name
    return None
