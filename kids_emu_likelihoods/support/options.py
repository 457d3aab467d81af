"""Checks of the options that users type, each with an error that names the option."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError


def choice(option: str, value: object, choices: Iterable[str]) -> str:
    """Return the one of `choices` that `value` names, in any letter case."""
    by_lower = {name.lower(): name for name in choices}
    if (found := by_lower.get(str(value).lower())) is None:
        raise InputError(f"`{option}: {value}` is not one of {', '.join(by_lower.values())}.")
    return found


def number(option: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Check that an option's `value` is a number from `low` to `high`, and return it."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        limits = "" if -low == high == math.inf else f" from {low:g} to {high:g}"
        raise InputError(f"`{option}` must be a number{limits}, not {value!r}.")
    return float(value)


def integer(option: str, value: Any, low: int, high: int) -> int:
    """Check that an option's `value` is a whole number from `low` to `high`, and return it."""
    if number(option, value, low, high) % 1:
        raise InputError(f"`{option}` must be a whole number, not {value!r}.")
    return int(value)


def interval(
    option: str, value: object, lowest: float = -math.inf, highest: float = math.inf
) -> tuple[float, float]:
    """Check that an option's `value` is a rising [low, high] within the limits, and return it."""
    if isinstance(value, list | tuple) and len(value) == 2:
        low, high = (number(option, limit, lowest, highest) for limit in value)
        if low < high:
            return low, high
    raise InputError(f"`{option}` must be [low, high] with low < high, not {value!r}.")


def rising(option: str, value: object, low: float, high: float, most: int) -> Array:
    """Check that an option's `value` lists two to `most` rising numbers from `low` to `high`."""
    if isinstance(value, list | tuple) and 2 <= len(value) <= most:
        numbers = np.array([number(option, item, low, high) for item in value])
        if (np.diff(numbers) > 0).all():
            return numbers
    raise InputError(f"`{option}` must be a list of 2 to {most} rising numbers, not {value!r}.")


def per_bin(option: str, value: object, bins: int, low: float, high: float) -> Array:
    """Read an option as a number for each redshift bin, from a list of them or one for all."""
    values = value if isinstance(value, list | tuple) else [value] * bins
    if len(values) != bins:
        raise InputError(f"`{option}` needs one number, or one for each of the {bins} bins.")
    return np.array([number(option, item, low, high) for item in values])


def numbered(option: str, value: object, count: int) -> list[int]:
    """Read an option as a sorted choice among 1 to `count`, such as of bins. `None` is all."""
    if value is None:
        return list(range(1, count + 1))
    if not isinstance(value, list | tuple) or any(v not in range(1, count + 1) for v in value):
        raise InputError(f"`{option}` must be a list of numbers from 1 to {count}, not {value!r}.")
    return sorted(map(int, set(value)))


def mapping(option: str, value: object, keys: Iterable[str] | None = None) -> dict[str, Any]:
    """Read an option as a dict, with no keys but `keys` if they are given. `None` is empty."""
    if not isinstance(value, Mapping | None):
        raise InputError(f"`{option}` must be a mapping of names to values, not {value!r}.")
    given = dict(value or {})
    if keys is not None and (unknown := [key for key in given if key not in keys]):
        raise InputError(f"`{option}` has no entry {unknown[0]!r}. It takes {', '.join(keys)}.")
    return given
