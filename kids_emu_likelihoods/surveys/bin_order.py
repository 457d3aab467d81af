"""The order of bins that have names. A number in a name may be the bin's, or a redshift."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import InputError

NUMBER = re.compile(r"\d+(?:\.\d+)?")


def bin_order(
    source: object, names: Sequence[str], means: Array | None = None, as_written: bool = True
) -> list[int]:
    """Return the indices that put named redshift bins in order, from the first to the last.

    Names that differ only by consecutive numbers are sorted by them. Other numbers need the support
    of the mean redshifts, or must have only one reading.

    Parameters
    ----------
    source
        The file, for the message that refuses an ambiguous order.
    names
        The name of each bin.
    means
        The mean redshift of each bin, of shape (bins,), if it is known.
    as_written
        Whether `names` are in their author's order. If not, the mean redshifts stand in for it.
    """
    families = defaultdict(list)
    for i, name in enumerate(names):
        families[tuple(NUMBER.split(name.lower()))].append(i)
    numbers = [NUMBER.findall(name) for name in names]
    if not as_written:
        if means is not None and not all(
            _are_consecutive([numbers[i] for i in f]) for f in families.values()
        ):
            return np.argsort(means, kind="stable").tolist()
        if len(families) > 1 and min(map(len, families.values())) == 1:
            raise _unknown_order(source, names)

    def rise(bins: list[int]) -> bool:
        return means is not None and bool((np.diff(means[bins]) > 0).all())

    order = np.arange(len(names))
    for written in families.values():
        family = [numbers[i] for i in written]
        by_number = sorted(written, key=lambda i: [float(number) for number in numbers[i]])
        if not _are_consecutive(family) and (
            rise(written) or (as_written and by_number == written)
        ):
            continue
        if not (_are_consecutive(family) or _have_one_reading(family) or rise(by_number)):
            raise _unknown_order(source, [names[i] for i in written])
        order[written] = by_number
    return order.tolist()


def _are_consecutive(family: list[list[str]]) -> bool:
    """Whether the last number that differs among the names runs as 1, 2, 3 or 08, 09, 10 do."""
    differing = [set(place) for place in zip(*family, strict=True) if len(set(place)) > 1]
    if not (differing and all(map(str.isdecimal, differing[-1]))):
        return False
    first, digits = min(map(int, differing[-1])), min(map(len, differing[-1]))
    return differing[-1] == {f"{first + i:0{digits}}" for i in range(len(differing[-1]))}


def _have_one_reading(family: list[list[str]]) -> bool:
    """Whether no unwritten decimal point could change the order, as it does for 075 and 10."""
    places = zip(*family, strict=True)
    return all(len(set(map(len, place))) == 1 or "." in "".join(place) for place in places)


def _unknown_order(source: object, names: Sequence[str]) -> InputError:
    return InputError(
        f"{source} has {', '.join(names)}, whose order is settled neither by their names nor by "
        "the mean redshifts of an n(z) in the file. Rename them with consecutive numbers, as "
        "bin1, bin2 …"
    )
