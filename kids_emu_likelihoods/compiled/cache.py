"""Keeping compiled code between runs, in a folder that may be shared, unwritable or deleted."""

import os
import platform
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from ..support.files import cache_folder, fingerprint

MOST_BYTES = 500_000_000
DAMAGED = r"Error reading persistent compilation cache entry for '(\w+)'"


@contextmanager
def persistent_cache() -> Iterator[None]:
    """Turn on JAX's cache of compiled code for this block, and then restore the user's settings.

    A cache that the user has set up is left to do the work.
    """
    if jax.config.values["jax_compilation_cache_dir"] or not (folder := _folder()):
        yield
        return
    ours = {
        "jax_compilation_cache_dir": str(folder),
        "jax_persistent_cache_min_compile_time_secs": 0.0,
    }
    theirs = {name: getattr(jax.config, name) for name in ours}
    try:
        _configure(ours)
        # JAX warns of an entry that it cannot read or write, and compiles as if it had no cache.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
    finally:
        _configure(theirs)
    _tidy(folder, [name for one in caught for name in re.findall(DAMAGED, str(one.message))])


def _folder() -> Path | None:
    # Machine code may use any instruction of the processor, and a cluster has several kinds.
    features = platform.processor()
    with suppress(OSError):
        features += str(re.findall(r"(?:flags|Features).*", Path("/proc/cpuinfo").read_text())[:1])
    folder = cache_folder() / "compiled" / fingerprint(platform.machine(), features)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    return None


def _configure(settings: dict[str, object]) -> None:
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()


def _tidy(folder: Path, damaged: list[str]) -> None:
    """Remove the entries of `damaged` functions, which JAX never replaces, and the oldest ones."""
    with suppress(OSError):
        entries = sorted(((os.stat(file), file) for file in folder.iterdir()), key=_newest_first)  # noqa: PTH116
        size = 0
        for status, file in entries:
            size += status.st_size
            if size > MOST_BYTES or file.name.startswith(tuple(damaged)):
                file.unlink()


def _newest_first(entry: tuple[os.stat_result, Path]) -> float:
    return -entry[0].st_mtime
