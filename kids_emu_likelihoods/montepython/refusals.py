"""Stopping a MontePython run with a message, so that a corrected run can follow."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from cobaya.log import LoggedError

from ..errors import InputError
from ..support.runner import ending_all_ranks


@contextmanager
def starting_up(data: Any) -> Iterator[None]:
    """Turn bad input in the block into a message, and stop every MPI rank on any error."""
    with ending_all_ranks():
        try:
            yield
        except (InputError, LoggedError) as error:
            # MontePython reads a folder's log.param in place of the user's param file.
            logged = Path(data.command_line.folder, "log.param")
            if data.log_flag:  # this run wrote it
                logged.unlink(missing_ok=True)
                sys.exit(f"kids-emu: {error}")
            sys.exit(f"kids-emu: {error}\nThis run reads {logged}, so use another output folder.")


def stop(reason: object) -> NoReturn:
    """End a run that has begun its chain, on every MPI rank."""
    with ending_all_ranks():
        sys.exit(f"kids-emu: {reason} Then use a new output folder.")
