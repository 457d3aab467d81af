"""What all of this package's Cobaya components have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cobaya.log import LoggedError
from cobaya.theory import Theory

from ..errors import InputError
from ..support.files import checksum, fingerprint
from . import hooks
from .likelihoods.overlap import require_independent
from .theories.sharing import aliases, share_with_stock_theories

PACKAGE = "kids_emu_likelihoods"
hooks.install(share_with_stock_theories, require_independent)


class Component(Theory):
    """A theory or likelihood whose chains can be resumed only on the same files."""

    checksum: str | None
    _at_resume_prefer_new = ["version", "renames"]  # noqa: RUF012

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the files whose content, with these options, fixes the component's results."""
        return []

    @classmethod
    def files_checksum(cls, options: Mapping[str, Any]) -> str | None:
        """Hash the existing files among `files_read`, or give `None` if there are none."""
        digests = [checksum(file) for file in cls.files_read(options) if file.is_file()]
        # The prefix stops yaml from reading a digest such as 12e34 as a number.
        return f"sha256-{fingerprint(*digests)}" if digests else None

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Adapt the default `params` block of the component's yaml to the options `given`."""
        return params

    @classmethod
    def get_modified_defaults(cls, defaults: dict, input_options: Any = None) -> dict:
        """Add the files' checksum to the defaults, and adapt `params` to the run's options."""
        given = defaults | dict(input_options or {})
        # Cobaya would bury an error here in a traceback, so `check_options` raises it later.
        with suppress(InputError):
            # Cobaya compares options before it resumes a chain, so the checksum is one of them.
            defaults = defaults | {"checksum": cls.files_checksum(given)}
            if "params" in defaults:
                defaults["params"] = cls.nuisance_params(given, dict(defaults["params"]))
        return defaults

    @classmethod
    def get_qualified_class_name(cls) -> str:
        return f"{PACKAGE}.{cls.__name__}"

    def get_version(self) -> Any:
        return version(PACKAGE)

    def validate_info(self, name: str, value: Any, annotations: dict) -> None:
        """Refuse a non-boolean value for a boolean option, in place of Cobaya's type checks."""
        # In quotes, "false" would count as true.
        if name in self._switches() and value not in (True, False, None):
            raise LoggedError(
                self.get_name(),
                "%s",
                f"`{name}` must be true or false, with no quotes, not {value!r}.",
            )

    @classmethod
    @cache
    def _switches(cls) -> set[str]:
        return {name for name, value in cls.get_defaults().items() if isinstance(value, bool)}

    def join_run(self, assembly: hooks.Assembly) -> None:
        """Adapt to the run's other components, before Cobaya assigns the parameters."""

    def check_options(self) -> None:
        """Refuse options that `nuisance_params` rejects, or a checksum of different files."""
        self.nuisance_params(vars(self), self.get_defaults().get("params", {}))
        if self.checksum not in (None, self.files_checksum(vars(self))):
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


def under_class_names(
    params: Mapping[str, Any], renames: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Rename `params` to CLASS's names, by a theory's `renames` or else the usual aliases."""
    names = [(renames or aliases()).get(name, name) for name in params]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is given twice, under two names. Remove one.")
    return dict(zip(names, params.values(), strict=True))
