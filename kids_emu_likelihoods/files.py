"""Atomic writes, and the versioned, pickle-free archive that every stored file uses."""

import hashlib
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError

FORMAT_VERSIONS = {"emulator": 1, "table": 1}


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(*parts: Any) -> str:
    """A short key that changes when any of these arrays or JSON values does."""
    text = json.dumps(parts, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def save_archive(
    path: Path, kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write arrays and their JSON description as one `.npz` file."""
    header = {"kind": kind, "format_version": FORMAT_VERSIONS[kind], **metadata}
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, metadata=np.bytes_(json.dumps(header)), **arrays)


def load_archive(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The description and arrays of a file that `save_archive` wrote."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file))
        metadata = json.loads(arrays.pop("metadata").item())
        found, version = metadata.pop("kind"), metadata.pop("format_version")
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is damaged or is not a kids-emu {kind} file ({error}). "
            "Restore it from a copy, or reinstall the package if it is a shipped file."
        ) from error
    if found != kind:
        raise InputError(f"{path} is a kids-emu {found} file. Give the {kind} file instead.")
    if version > FORMAT_VERSIONS[kind]:
        raise InputError(
            f"{path} has format version {version}, from a later release. "
            "Upgrade kids_emu_likelihoods."
        )
    return metadata, arrays
