"""A shear likelihood whose data are a survey's public release."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cobaya.log import get_logger

from ..errors import InputError
from ..surveys.releases import Release
from .shear import ShearLikelihood


class ReleasedShearLikelihood(ShearLikelihood):
    """It finds or downloads its files on first use, or through `cobaya-install`."""

    path: str | None
    _release: Release

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        # Each of the release's files is checked against the manifest as it is read.
        return [cls._release.manifest, *super().files_read(options)]

    def files(self, names: Iterable[str]) -> list[Path]:
        """Verified copies of the release's named files."""
        return self._release.files(names, self.path, self.packages_path)

    @classmethod
    def installed_files(cls) -> Iterable[str]:
        """What `cobaya-install` fetches, which is not told the run's options."""
        return cls._release.checksums

    @classmethod
    def is_installed(cls, path: str, data: bool = True, **_: Any) -> bool:
        folders = cls._release.folders(path)
        try:
            return not data or all(cls._release.find(n, folders) for n in cls.installed_files())
        except InputError:
            return False

    @classmethod
    def install(cls, path: str, data: bool = True, **_: Any) -> bool:
        release = cls._release
        try:
            for name in cls.installed_files() if data else []:
                if not release.find(name, release.folders(path)):
                    release.download(name, [Path(path, "data", release.name)])
        except InputError as error:
            get_logger(cls.__name__).error("%s", error)
            return False
        return True
