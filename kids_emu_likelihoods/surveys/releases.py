"""Finding, downloading and verifying the files of a survey's public release."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from ..errors import InputError
from ..files import atomic, checksum, writable

Files = Callable[[Iterable[str]], list[Path]]  # from names in a release to verified copies
log = logging.getLogger("kids_emu")


def cache_folder() -> Path:
    """Where the package keeps what it can fetch or compute again."""
    chosen = os.environ.get("KIDS_EMU_CACHE")
    return (
        Path(chosen).expanduser()
        if chosen
        else platformdirs.user_cache_path("kids_emu_likelihoods")
    )


@dataclass(frozen=True)
class Release:
    """Files under a pinned `address`, with their checksums in `<name>.sha256` here."""

    name: str
    address: str

    @property
    def manifest(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.sha256")

    @cached_property
    def checksums(self) -> dict[str, str]:
        lines = self.manifest.read_text().splitlines()
        return {name: digest for digest, name in map(str.split, lines)}

    def folders(self, packages_path: str | None) -> list[Path]:
        """Where the files are looked for, in order."""
        roots = [os.environ.get("KIDS_EMU_DATA"), packages_path and Path(packages_path, "data")]
        return [Path(root, self.name).expanduser() for root in [*roots, cache_folder()] if root]

    def files(
        self,
        names: Iterable[str],
        path: str | Path | None = None,
        packages_path: str | None = None,
        *,
        download: bool = True,
    ) -> list[Path]:
        """Verified copies of the named files, from the folder `path` or the usual places."""
        if path is not None:
            return [self._in_folder(name, Path(path).expanduser()) for name in names]
        folders = self.folders(packages_path)
        obtain = self.download if download else lambda name, _: self._in_folder(name, folders[0])
        return [self.find(name, folders) or obtain(name, folders) for name in names]

    def install(
        self, names: Iterable[str], path: str | None, packages_path: str, *, force: bool
    ) -> None:
        """Download the named files that are missing into Cobaya's `packages_path`.

        `force` replaces an altered file where a run would find it. The user's own folder
        `path` is only checked.
        """
        if path is not None:
            self.files(names, path)
            return
        folders = self.folders(packages_path)
        for name in names:
            file = _first_copy(name, folders)
            if force and file and checksum(file) != self.checksums[name]:
                self.download(name, [next(f for f in folders if f / name == file)])
            elif not self.find(name, folders):
                self.download(name, [Path(packages_path, "data", self.name)])

    def find(self, name: str, folders: list[Path]) -> Path | None:
        """The first copy of a file in `folders`, which must be the release's own."""
        file = _first_copy(name, folders)
        if file and checksum(file) != self.checksums[name]:
            raise InputError(
                f"{file} is altered or incomplete: its checksum is not the {self.name} "
                f"release's. Restore it from {self.url(name)}. Unless it is under the `path` "
                "option, `cobaya-install --force` does that."
            )
        return file

    def _in_folder(self, name: str, folder: Path) -> Path:
        if file := self.find(name, [folder]):
            return file
        raise InputError(
            f"{folder / name} is missing. Point `path` at a whole copy of the {self.name} "
            "release, or remove that option to have the data downloaded."
        )

    def url(self, name: str) -> str:
        mirror = os.environ.get("KIDS_EMU_MIRROR")
        return f"{mirror.rstrip('/')}/{self.name}/{name}" if mirror else self.address + name

    def download(self, name: str, folders: list[Path]) -> Path:
        """Fetch a file into the first of `folders` that can be written to.

        It appears whole or not at all, so any number of processes may do this at once.
        """
        from .downloads import HostBusy, fetch

        folder, url = next(filter(writable, folders), folders[-1]), self.url(name)
        remedy = (
            f"Try again with a network connection, or copy the {self.name} release to "
            f"{folder}, or point the `path` option at a copy."
        )
        log.info("Downloading %s", folder / name)
        try:
            content = fetch(url)
            with atomic(folder / name) as temporary:
                temporary.write_bytes(content)
                if checksum(temporary) != self.checksums[name]:
                    raise InputError(f"The download of {url} has the wrong checksum. {remedy}")
        except HostBusy as answer:
            raise InputError(
                f"The host of {url} is busy or limits requests ({answer}). The finished files "
                "are kept, so run the same command later, or point the `path` option at a copy."
            ) from None
        except OSError as error:
            raise InputError(
                f"{folder / name} is missing, and could not be downloaded from {url} "
                f"({error}). {remedy}"
            ) from error
        return folder / name


def _first_copy(name: str, folders: list[Path]) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)
