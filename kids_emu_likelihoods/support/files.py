"""Atomic writes, and the versioned, pickle-free archive that every stored file uses."""

import hashlib
import io
import json
import os
import re
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from ..errors import InputError

FORMAT_VERSIONS = {
    "emulator": 2,
    "table": 2,
    "surrogate": 1,
    "simulations": 1,
    "likelihood": 2,
    "journal": 1,
}
# What reading a damaged archive can raise.
DAMAGE = (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)


def cache_folder() -> Path:
    """Return the folder in which the package keeps what it can fetch or compute again."""
    if chosen := os.environ.get("KIDS_EMU_CACHE"):
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("kids_emu_likelihoods")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, in UTF-8."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write `arrays`, by name, to the compressed `.npz` file `path`, atomically."""
    np.savez_compressed(content := io.BytesIO(), **arrays)
    with atomic(path) as temporary:
        temporary.write_bytes(content.getbuffer())


def writable(folder: Path) -> bool:
    """Say whether `folder` can be written to, or made."""
    folder = folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def require_free(path: Path, *, force: bool) -> None:
    """Refuse an output that cannot be written, or that exists and is not to be replaced."""
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another output, or replace it with --force.")
    if path.is_dir() or not writable(path.parent):
        raise InputError(f"{path} cannot be written. Choose a folder that you may write to.")


def checksum(path: Path) -> str:
    """Compute the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def named_files(value: object, base: Path | None = None) -> list[Path]:
    """Return the existing files that an option names, at any depth of lists and mappings.

    A name may be all of a text, or a word of it. It is tried as it stands, and under `base`.
    """
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        return [file for item in value for file in named_files(item, base)]
    if not isinstance(value, str):
        return []
    names = list(dict.fromkeys([value, *re.split(r"[\s,]+", value)]))
    names += [f"{base}/{name}" for name in names if base]
    # `Path.is_file` would raise for a text that is too long to be a name.
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113


def fingerprint(*parts: object) -> str:
    """Compute a short key that changes when any of these arrays or JSON values does."""
    text = json.dumps(parts, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def save_archive(
    path: Path, kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write arrays and their JSON description as one `.npz` file."""
    header = {"kind": kind, "format_version": FORMAT_VERSIONS[kind], **metadata}
    write_arrays(path, {"metadata": np.bytes_(json.dumps(header)), **arrays})


def load_archive(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Read the description and arrays of a file of this `kind` that `save_archive` wrote."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file))
        metadata = json.loads(arrays.pop("metadata").item())
        found, version = metadata.pop("kind"), metadata.pop("format_version")
    except DAMAGE as error:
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


def extend_archive(
    path: Path, kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Add `metadata` and `arrays` to a file that `save_archive` wrote."""
    old_metadata, old_arrays = load_archive(path, kind)
    save_archive(path, kind, {**old_metadata, **metadata}, {**old_arrays, **arrays})


def store(value: object, name: str, arrays: dict[str, Any]) -> Any:
    """Describe nested dataclasses in JSON, and put their arrays into `arrays` under `name`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"@array": name}
    if isinstance(value, list):
        return [store(item, f"{name}.{i}", arrays) for i, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: store(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"@type": type(value).__name__, **store(parts, name, arrays)}
    return value


def restore(tree: Any, arrays: Mapping[str, Any], types: Sequence[type]) -> Any:
    """Rebuild the value that `store` described as `tree`, with dataclasses among `types`."""
    if isinstance(tree, list):
        return [restore(item, arrays, types) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "@array" in tree:
        return arrays[tree["@array"]]
    parts = {key: restore(item, arrays, types) for key, item in tree.items()}
    if "@type" not in parts:
        return parts
    return {kind.__name__: kind for kind in types}[parts.pop("@type")](**parts)
