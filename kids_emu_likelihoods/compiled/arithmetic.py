"""Whether a user's function is safe to trace.

Tracing either fails or gives the same function, unless the code can tell a traced value from a
number. An `except` that catches JAX's error does, and so does a test of type. The wrong branch
would then be compiled without a word.
"""

import builtins
import dis
from collections.abc import Iterator
from numbers import Number
from types import CodeType, FunctionType, ModuleType

import numpy as np

PACKAGES = ("numpy", "scipy", "math", "jax", "jaxlib")
BUILTINS = (abs, sum, pow, len, range, zip, enumerate, list, tuple, min, max, float, int)
# Those of `except` and `with`, of a `case` that names a class, and of `import`.
TELLING = {"PUSH_EXC_INFO", "MATCH_CLASS", "IMPORT_NAME"}


def is_arithmetic(value: object, depth: int = 0) -> bool:
    """Say whether a function, and all that it names, is made of numbers and numerical libraries."""
    if isinstance(value, Number | np.ndarray | str | None) or any(value is b for b in BUILTINS):
        return True
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return depth < 8 and all(is_arithmetic(item, depth + 1) for item in items)
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    if isinstance(value, np.ufunc) or str(home).partition(".")[0] in PACKAGES:
        return True
    if not isinstance(value, FunctionType):
        return False
    instructions, scope = list(_instructions(value.__code__)), vars(builtins) | value.__globals__
    named = [scope.get(one.argval) for one in instructions if one.opname == "LOAD_GLOBAL"]
    held = [cell.cell_contents for cell in value.__closure__ or ()]
    return TELLING.isdisjoint(one.opname for one in instructions) and is_arithmetic(
        [*named, *held, value.__defaults__, value.__kwdefaults__], depth + 1
    )


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of `code`, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
