"""Numbers that carry their first, and perhaps second, derivatives through a calculation."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Derivatives(NamedTuple):
    """`first` has one leading axis of parameters, in the order of `names`, and `second` two."""

    names: list[str]
    value: NDArray
    first: NDArray
    second: NDArray | None


class Jet:
    """A float or an array, with `rows` of its `count` derivatives and then of any second ones.

    So a linear function treats the rows as a batch. Those of a float are a column.
    """

    __slots__ = ("count", "rows", "value")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: Any, rows: NDArray, count: int) -> None:
        self.value, self.rows, self.count = value, rows, count

    @classmethod
    def variables(cls, values: Mapping[str, float], order: int) -> dict[str, Self]:
        """The parameters to differentiate by, up to the first or second `order`."""
        count = len(values)
        seeds = np.eye(count, count + count**2 * (order - 1))[..., None]
        return {name: cls(values[name], seeds[i], count) for i, name in enumerate(values)}

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> Self:
        """Numbers and vectors end to end, of which some are jets."""
        values, rows = list(parts), []
        some = parts[list(map(type, parts)).index(cls)]
        for i, part in enumerate(parts):
            if type(part) is cls:
                values[i] = part.value
                rows.append(part.rows)
            else:
                rows.append(np.zeros((len(some.rows), getattr(part, "size", 1))))
        return cls(np.concatenate(values, axis=None), np.concatenate(rows, axis=1), some.count)

    def derivatives(self, names: list[str]) -> Derivatives:
        first, second = self.rows[: self.count], self.rows[self.count :]
        return Derivatives(
            names,
            self.value,
            first,
            second.reshape(self.count, *first.shape) if len(second) else None,
        )

    def linear(self, function: Callable[[NDArray], NDArray]) -> "Jet":
        return Jet(function(self.value), function(self.rows), self.count)

    def chain(self, value: Any, slope: Any, curvature: Callable[[], Any]) -> "Jet":
        """A function of it, from what that function and its two derivatives are at its value."""
        rows = self.rows * slope
        if len(rows) > self.count:
            rows[self.count :] += curvature() * self._outer(self)
        return Jet(value, rows, self.count)

    def _outer(self, other: "Jet") -> NDArray:
        products = self.rows[: self.count, None] * other.rows[: self.count]
        return products.reshape(-1, *products.shape[2:])

    def __add__(self, other: Any) -> "Jet":
        if type(other) is Jet:
            return Jet(self.value + other.value, self.rows + other.rows, self.count)
        spreads = type(other) is np.ndarray and other.shape != self.rows.shape[1:]
        return Jet(self.value + other, self.rows + 0 * other if spreads else self.rows, self.count)

    def __sub__(self, other: Any) -> "Jet":
        if type(other) is Jet:
            return Jet(self.value - other.value, self.rows - other.rows, self.count)
        return self + -other

    def __mul__(self, other: Any) -> "Jet":
        if type(other) is not Jet:
            return Jet(self.value * other, self.rows * other, self.count)
        rows = self.rows * other.value + other.rows * self.value
        if len(rows) > self.count:
            rows[self.count :] += self._outer(other) + other._outer(self)
        return Jet(self.value * other.value, rows, self.count)

    def __pow__(self, power: Any) -> "Jet":
        if type(power) is Jet:
            return (power * self.log()).exp()
        if power == 1:
            return self
        x, factor = self.value, power * (power - 1)
        return self.chain(x**power, power * x ** (power - 1), lambda: factor * x ** (power - 2))

    def __rpow__(self, base: float) -> "Jet":
        return (self * math.log(base)).exp()

    def exp(self) -> "Jet":
        value = np.exp(self.value)
        return self.chain(value, value, lambda: value)

    def log(self) -> "Jet":
        x = self.value
        return self.chain(np.log(x), 1 / x, lambda: -(x**-2))

    def __neg__(self) -> "Jet":
        return Jet(-self.value, -self.rows, self.count)

    def __abs__(self) -> "Jet":
        return self if self.value >= 0 else -self

    def __rsub__(self, other: Any) -> "Jet":
        return -self + other

    def __truediv__(self, other: Any) -> "Jet":
        return self * other**-1.0

    def __rtruediv__(self, other: Any) -> "Jet":
        return self**-1.0 * other

    __radd__, __rmul__ = __add__, __mul__

    def __array_ufunc__(self, function: np.ufunc, method: str, *arguments: Any) -> Any:
        """For an array on the left of an operator, and for NumPy's functions in a user's yaml."""
        operands = [one.item() if isinstance(one, np.generic) else one for one in arguments]
        if type(operands[0]) is np.ndarray and function in REFLECTED:
            return REFLECTED[function](self, operands[0])
        return OPERATORS[function](*operands) if function in OPERATORS else NotImplemented

    # Ranges are checked, and reported, by the value.

    def __le__(self, other: float) -> bool:
        return self.value <= other

    def __ge__(self, other: float) -> bool:
        return self.value >= other

    def __format__(self, form: str) -> str:
        return format(self.value, form)

    # The linear functions that the models use. An index must begin with an ellipsis.

    def __getitem__(self, index: tuple) -> "Jet":
        return Jet(np.atleast_1d(self.value)[index], self.rows[index], self.count)

    def dot(self, matrix: NDArray) -> "Jet":
        return Jet(self.value.dot(matrix), self.rows.dot(matrix), self.count)

    def take(self, indices: Any, axis: int) -> "Jet":
        return Jet(self.value.take(indices, axis), self.rows.take(indices, axis), self.count)


REFLECTED: dict[np.ufunc, Callable[[Jet, Any], Jet]] = {
    np.add: Jet.__radd__,
    np.subtract: Jet.__rsub__,
    np.multiply: Jet.__rmul__,
    np.divide: Jet.__rtruediv__,
}
OPERATORS: dict[np.ufunc, Callable[..., Jet]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.power: operator.pow,
    np.square: lambda x: x * x,
    np.sqrt: lambda x: x**0.5,
    np.exp: Jet.exp,
    np.log: Jet.log,
}
