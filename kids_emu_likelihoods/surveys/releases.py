"""Finding, downloading and verifying the files of a survey's public release."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from ..support.files import atomic, cache_folder, checksum, writable

Files = Callable[[Iterable[str]], list[Path]]  # from names in a release to verified copies
COSMOSIS_LIBRARY = (
    "https://raw.githubusercontent.com/cosmosis-developers/cosmosis-standard-library/"
    "bfac48f0f3a0da4f6230deb2f51a8904d4c9e905/likelihood/"
)
log = logging.getLogger("kids_emu")


@dataclass(frozen=True)
class Release:
    """A survey's public data release, whose files are verified by checksum before use.

    Parameters
    ----------
    name
        The name of its data folder, and of its list of checksums, `<name>.sha256`.
    address
        The URL, pinned to one commit, to which a file's name is appended.
    """

    name: str
    address: str

    @property
    def manifest(self) -> Path:
        """The path of the shipped list of the release's files and their checksums."""
        return Path(__file__).with_name(f"{self.name}.sha256")

    @cached_property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each file, by its name in the release."""
        lines = self.manifest.read_text().splitlines()
        return {name: digest for digest, name in map(str.split, lines)}

    def folders(self, packages_path: str | None) -> list[Path]:
        """List the folders that are searched for the release's files, in order.

        They lie under $KIDS_EMU_DATA, Cobaya's `packages_path` and the cache.
        """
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
        """Return the paths of verified copies of the named files.

        Parameters
        ----------
        names
            The files' names within the release.
        path
            The user's own copy of the release. If given, nothing else is searched or downloaded.
        packages_path
            Cobaya's folder of external packages, which is among the `folders` searched.
        download
            Whether a missing file is downloaded, or refused.
        """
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
        """Return the first copy of a file in `folders`, or None. An altered copy is refused."""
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
        """Return the URL of a file, on the mirror that $KIDS_EMU_MIRROR names if it is set."""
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
