"""Checks that the physics in effect suits a shear likelihood."""

from typing import Any

from cobaya.model import Model
from cobaya.theories.camb import CAMB
from cobaya.theory import Theory

from ...cosmology.feedback import feedback_in_camb, feedback_in_class
from ...cosmology.parameters import same_value
from ...errors import InputError
from ..theories.stock import settings_of

CURVATURE = ("Omega_k", "omk", "omegak")


def require_flat(theory: Theory, model: Model) -> None:
    """Refuse a `theory` of the Cobaya `model` with curvature, which the projection leaves out."""
    settings = _in_effect(theory, model)
    for name in CURVATURE:
        if not same_value(settings.get(name, 0), 0):
            raise InputError(f"Cosmic shear is modelled in flat space only. Remove {name}.")


def feedback_setting(theory: Theory, model: Model) -> str | None:
    """Name the setting that gives the theory's P(k) baryon feedback, if there is one."""
    rule = feedback_in_camb if isinstance(theory, CAMB) else feedback_in_class
    return rule(_in_effect(theory, model))


def _in_effect(theory: Theory, model: Model) -> dict[str, Any]:
    if hasattr(theory, "implied_settings"):
        return {**theory.implied_settings(), **theory.settings(model)}
    return settings_of(theory, model)
