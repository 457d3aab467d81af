"""A shear likelihood whose data are a survey's public release."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cobaya.log import get_logger

from ...errors import InputError
from ...surveys.releases import Release
from ..hooks import options_being_installed
from .shear import ShearLikelihood


class ReleasedShearLikelihood(ShearLikelihood):
    """A shear likelihood that finds or downloads a release, on first use or when installed."""

    path: str | None
    _release: Release

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the release's manifest, which stands for its files, and any `nz_file`."""
        # Each of the release's files is checked against the manifest as it is read.
        return [cls._release.manifest, *super().files_read(options)]

    def files(self, names: Iterable[str]) -> list[Path]:
        """Find or download the release's files with these `names`, and verify their checksums."""
        return self._release.files(names, self.path, self.packages_path)

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Return the names of the release's files that a run with the options `given` reads."""
        raise NotImplementedError

    @classmethod
    def is_installed(cls, path: str, data: bool = True, **_: Any) -> bool:
        try:
            for given in cls._options_to_install() if data else []:
                cls._release.files(cls.files_needed(given), given["path"], path, download=False)
        except InputError:
            return False
        return True

    @classmethod
    def install(cls, path: str, data: bool = True, force: bool = False, **_: Any) -> bool:
        try:
            for given in cls._options_to_install() if data else []:
                cls._release.install(cls.files_needed(given), given["path"], path, force=force)
        except InputError as error:
            get_logger(cls.__name__).error("%s", error)
            return False
        return True

    @classmethod
    def _options_to_install(cls) -> list[dict[str, Any]]:
        """Its options in each run that `cobaya-install` was given, or else its defaults."""
        return [cls.get_defaults() | given for given in options_being_installed() or [{}]]
