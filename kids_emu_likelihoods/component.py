"""What all of this package's Cobaya components have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from cobaya.log import LoggedError
from cobaya.theory import Theory

from .cosmology.parameters import VARIES
from .errors import InputError


class Component(Theory):
    """A theory or likelihood whose chains can be resumed only on the same files."""

    checksum: str | None

    @classmethod
    def files_checksum(cls, options: Mapping[str, Any]) -> str | None:
        """A checksum of the files that these options make the component read."""
        raise NotImplementedError

    @classmethod
    def get_modified_defaults(cls, defaults: dict, input_options: Any = None) -> dict:
        # Cobaya compares options before it resumes a chain, so the checksum is one of them.
        options = defaults | dict(input_options or {})
        return defaults | {"checksum": cls.files_checksum(options)}

    @classmethod
    def get_qualified_class_name(cls) -> str:
        return f"{__package__}.{cls.__name__}"

    def get_version(self) -> Any:
        return version(__package__)

    def require_same_files(self) -> None:
        """Refuse options that were saved by a run on other files."""
        if self.checksum != self.files_checksum(vars(self)):
            raise InputError(
                "The emulator file or the data have changed since `checksum` was recorded, so "
                "this chain cannot go on. Restore them, or start a new chain without that option."
            )

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn bad input into the one error that makes Cobaya stop and print a message."""
        try:
            yield
        except InputError as error:
            raise LoggedError(self.log, "%s", str(error)) from None


def settings_of(theory: Any, model: Any) -> dict[str, Any]:
    """A theory's `extra_args` and input parameters, under the names that its code uses."""
    constants = model.parameterization.constant_params()
    inputs = theory.get_attr_list_with_helpers("input_params")
    given = [
        *(getattr(theory, "extra_args", None) or {}).items(),
        *((name, constants.get(name, VARIES)) for name in inputs),
    ]
    translate = getattr(theory, "translate_param", str)
    return {translate(name): value for name, value in given}
