"""A run's posterior at given points: here and now if it is emulated, and otherwise as jobs."""

import inspect
import json
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cobaya import mpi
from cobaya.log import NoLogging
from cobaya.model import Model
from cobaya.yaml import yaml_dump, yaml_load

from ..analysis.chains import Chain
from ..analysis.runs import BLOCKS, model_of
from ..arrays import Array
from ..cosmology.builds import build_fingerprint
from ..errors import InputError
from ..support.files import checksum, fingerprint, named_files, write_text
from ..support.runner import communicator, run_jobs

Params = dict[str, float]
SPOT_CHECKS = 5  # points to try, for one that the run accepts


class Evaluations(NamedTuple):
    """A run's results at each point: ln(prior × likelihood), all parameters, and CPU seconds."""

    ln_posterior: Array
    params: list[Params]
    seconds: Array

    def table(self, names: Sequence[str]) -> Array:
        """Tabulate the parameters `names`, a row for each point. A rejected one has NaNs."""
        return np.array([[point.get(name, np.nan) for name in names] for point in self.params])


def evaluate(model: Model, points: Sequence[Params]) -> Evaluations:
    """Evaluate the posterior of a Cobaya `model` at each of `points`, in this process."""
    return _gathered([_evaluate(model, point) for point in points])


def evaluate_in_jobs(
    info: Mapping[str, Any], points: Sequence[Params], chain: Chain, **running: Any
) -> Evaluations:
    """Evaluate the posterior of the run `info` at each of `points`, on every core or MPI rank.

    Each result is kept beside `chain`, and computed once. `running` holds the options of
    `run_jobs`.
    """
    text = yaml_dump({name: info[name] for name in BLOCKS if name in info})
    _model.cache_clear()  # its data may have changed since an earlier call
    model = _model(text)  # any error in the run shows here, before the jobs
    key = [chain.identity, model.get_versions(), _sources(model), _spot_check(model, points)]
    folder, key = chain.file("evaluations"), communicator().allgather(key)[0]
    files = [folder / f"{fingerprint(key, point)}.json" for point in points]
    jobs = dict(zip(files, points, strict=True))
    failures = run_jobs(partial(_job, text), jobs, read=_read, **running)
    if failures:
        raise InputError(
            f"{len(failures)} of the {len(files)} evaluations did not finish. The first: "
            f"{next(iter(failures.values()))}. The same command tries those again."
        )
    return _gathered([_read(file) for file in files])


def _sources(model: Model) -> list[str]:
    """Checksums of CLASS, of each component's and prior's code, and of the files in its options."""
    code = [prior.logp for prior in model.prior.external.values()]
    files, builds = [], []
    for name, component in [*model.theory.items(), *model.likelihood.items()]:
        code += [*type(component).__mro__, getattr(component, "external_function", None)]
        block = "theory" if name in model.theory else "likelihood"
        files += named_files(model.info()[block].get(name))
        if classy := getattr(component, "classy_module", None):
            builds.append(build_fingerprint(classy, component.extra_args))
    for definition in code:
        with suppress(TypeError, OSError):  # it is built in, or was typed at a prompt
            files.append(Path(inspect.getfile(definition)))
    return builds + [checksum(file) for file in files if file.is_file()]


def _spot_check(model: Model, points: Sequence[Params]) -> list[str]:
    """A result computed afresh. It shows a change in whatever else the components read."""
    for point in points[:SPOT_CHECKS]:
        ln_posterior, params, _ = _evaluate(model, point)
        if params:
            break
    return [f"{value:.8g}" for value in (ln_posterior, *map(params.get, sorted(params)))]


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _evaluate(model: Model, point: Params) -> tuple[float, Params, float]:
    start = time.process_time()
    result = model.logposterior(point, as_dict=True, cached=False)
    derived = {name: float(value) for name, value in result["derived"].items()}
    ln_posterior = float(result["logpost"])
    params = point | derived if ln_posterior > -np.inf else {}
    return ln_posterior, params, time.process_time() - start


def _gathered(results: Sequence[Any]) -> Evaluations:
    ln_posterior, params, seconds = zip(*results, strict=True)
    return Evaluations(np.array(ln_posterior), list(params), np.array(seconds))


def _job(text: str, point: Params, file: Path) -> None:
    mpi.set_mpi_disabled()
    with NoLogging(logging.WARNING):
        write_text(file, json.dumps(_evaluate(_model(text), point)))


@lru_cache(maxsize=1)  # so that a worker builds the model once at most
def _model(text: str) -> Model:
    return model_of(yaml_load(text))
