"""Checks for `cobaya post`, which keeps a chain's parameters when a likelihood's options change."""

from collections.abc import Mapping
from math import isclose
from typing import Any

from ...errors import InputError
from ..hooks import Post


def require_options_felt(likelihood: Any, post: Post) -> None:
    """Refuse new options that would act through the prior or value of a parameter of the chain."""
    if (earlier := post.replaced.get(likelihood.get_name())) is None:
        return
    defaults = likelihood.get_defaults()
    now = likelihood.nuisance_params(vars(likelihood), dict(defaults["params"]))
    try:
        before = likelihood.nuisance_params(defaults | earlier, dict(defaults["params"]))
    except InputError:  # the chain's own files are gone
        return
    for name in sorted((now.keys() & before.keys()) - post.redefined):
        if any(now[name].get(key) != before[name].get(key) for key in ("prior", "value")):
            raise InputError(
                f"The new options of {likelihood} change the prior or value of {name}, but `post` "
                "keeps the chain's. Give the new prior under `add: params`, or run a new chain."
            )


def require_still_derived(stored: Mapping[str, float], derived: Mapping[str, float]) -> None:
    """Refuse a row whose `stored` parameters are not those that the likelihood now derives."""
    if stale := [n for n, value in stored.items() if not isclose(value, derived[n], abs_tol=1e-5)]:
        raise InputError(
            f"The new options change {', '.join(stale)}, but `post` keeps the chain's values. List "
            "them under both `remove: params` and `add: params`, or else run a new chain."
        )
