"""Running many slow jobs, on local cores or MPI ranks, so that nothing finished is lost."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ..errors import InputError
from . import options

MPI_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK")


class _Alone:
    """The little of an MPI communicator that is used here, for a run without MPI."""

    rank, size = 0, 1

    def allgather(self, value: Any) -> list[Any]:
        return [value]


def under_mpi() -> bool:
    """Say whether an MPI launcher, such as `mpiexec`, started this process."""
    return any(name in os.environ for name in MPI_VARIABLES)


def communicator() -> Any:
    """Return MPI's world communicator under `mpiexec`, and otherwise a stand-in with one rank."""
    if not under_mpi():
        return _Alone()
    try:
        from mpi4py import MPI
    except ImportError as error:
        raise InputError(f"Running under MPI needs mpi4py ({error}). Install it.") from None
    return MPI.COMM_WORLD


@contextmanager
def ending_all_ranks() -> Iterator[None]:
    """Make an error in the block end every MPI rank, where the others would wait for ever."""
    try:
        yield
    except BaseException as error:
        if under_mpi() and "mpi4py.MPI" in sys.modules:
            from mpi4py.run import set_abort_status

            set_abort_status(error)  # it acts as Python exits, after the message is printed
        raise


def job_options(workers: int | None = None, timeout: float = 600) -> dict[str, Any]:
    """Check a user's options for `run_jobs` before any long work. `timeout` is in seconds."""
    return {
        "workers": workers if workers is None else options.integer("workers", workers, 1, 4096),
        "timeout": options.number("timeout", timeout, 0.01, 1e6),
    }


def run_jobs(
    work: Callable[[Any, Path], None],
    jobs: Mapping[Path, Any],
    *,
    read: Callable[[Path], Any] = Path.stat,
    workers: int | None = None,
    timeout: float = 600,
    label: str = "CLASS",
) -> dict[Path, str]:
    """Call `work(job, file)` for each job whose file is missing or damaged.

    The calls run in other processes, so a crash or a hang costs one job at most. Under
    MPI every rank must call this, and all must see the same files.

    Parameters
    ----------
    work
        Does one job, and writes its file atomically.
    jobs
        Each job's input, by its file.
    read
        Raises an error for a file that is damaged.
    workers
        The number of jobs at a time: by default one for each core, or for each MPI rank.
    timeout
        The limit on one job, in seconds.
    label
        The title of the progress bar.

    Returns
    -------
    dict
        Why each failed job failed, by its file.
    """
    from pebble import ProcessExpired
    from tqdm import tqdm

    world = communicator()
    workers = workers or (1 if world.size > 1 else _cores())
    # The first rank looks before any writes, so all split the same list.
    pending = [file for file in jobs if world.rank == 0 and not _readable(file, read)]
    pending = world.allgather(pending)[0]
    mine = pending[world.rank :: world.size]
    done = len(jobs) - len(pending)
    failures = {}
    pool = _pool(min(workers, len(mine) or 1))
    with tqdm(desc=label, total=len(jobs), initial=done, disable=world.rank > 0 or not mine) as bar:
        try:
            futures: dict[Any, Path] = {
                pool.schedule(work, (jobs[f], f), timeout=timeout): f for f in mine
            }
            for future in as_completed(futures):
                error = future.exception()
                if isinstance(error, TimeoutError):
                    failures[futures[future]] = f"no result after {timeout:g} s"
                elif isinstance(error, ProcessExpired):
                    failures[futures[future]] = f"its process died (exit code {error.exitcode})"
                elif error:
                    failures[futures[future]] = " ".join(str(error).split())
                bar.update(min(world.size, len(jobs) - bar.n))
        finally:
            pool.stop()
            pool.join()
    return {file: why for part in world.allgather(failures) for file, why in part.items()}


def _pool(workers: int) -> Any:
    """Worker processes, which are replaced often, as CLASS leaks memory."""
    from pebble import ProcessPool

    if "jax" not in sys.modules:
        return ProcessPool(workers, max_tasks=1, initializer=_start_worker)
    # A fork of JAX's threads may hang. Unlike `spawn`, loky does not run the user's script again.
    from joblib.externals.loky.backend import get_context

    return ProcessPool(
        workers, max_tasks=50, initializer=_start_worker, context=get_context("loky")
    )


def _readable(file: Path, read: Callable[[Path], Any]) -> bool:
    try:
        read(file)
    except (OSError, ValueError, InputError):
        return False
    return True


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker() -> None:
    os.environ["COBAYA_NOMPI"] = "1"  # a worker is not one of the ranks
    os.environ["OMP_NUM_THREADS"] = "1"  # CLASS reads it at each run
    # GNU OpenMP would also wait for ever on the parent's threads, which a fork does not copy.
    threadpool_limits(1)
