"""Whether the physics in effect has baryon feedback, which a likelihood must not add again."""

from typing import Any

from cobaya.model import Model
from cobaya.theories.camb import CAMB
from cobaya.theory import Theory

from ...cosmology.feedback import feedback_in_camb, feedback_in_class
from ..theories.stock import settings_of


def feedback_setting(theory: Theory, model: Model) -> str | None:
    """Name the setting that gives the theory's P(k) baryon feedback, if there is one."""
    rule = feedback_in_camb if isinstance(theory, CAMB) else feedback_in_class
    return rule(_in_effect(theory, model))


def _in_effect(theory: Theory, model: Model) -> dict[str, Any]:
    if hasattr(theory, "implied_settings"):
        return {**theory.implied_settings(), **theory.settings(model)}
    return settings_of(theory, model)
