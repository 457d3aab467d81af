"""The sampler's results, in the files that Cobaya's own samplers write."""

from pathlib import Path
from typing import Any

import numpy as np
from cobaya.collection import BaseCollection
from cobaya.conventions import OutPar, chi2_names, minuslogprior_names
from cobaya.model import Model
from cobaya.yaml import yaml_dump

from ..arrays import Array
from ..inference.sampling.points import Points
from ..support.files import atomic, write_text


def chain_columns(model: Model, points: Points, weights: Array) -> dict[str, Array]:
    """Lay out weighted points of the run `model` as the columns of a Cobaya chain."""
    known = model.parameterization
    priors, likelihoods = np.split(points.terms.T, [len(model.prior)])
    columns = {
        **dict(
            zip([*known.sampled_params(), *known.derived_params()], points.values.T, strict=True)
        ),
        **dict(zip(minuslogprior_names(model.prior), -priors, strict=True)),
        **dict(zip(chi2_names(model.likelihood), -2 * likelihoods, strict=True)),
        OutPar.weight: weights,
        OutPar.minuslogpost: -points.terms.sum(axis=1),
        OutPar.minuslogprior: -priors.sum(axis=0),
        OutPar.chi2: -2 * likelihoods.sum(axis=0),
    }
    return {name: columns[name] for name in BaseCollection(model).columns}


def write_table(file: Path, names: list[str], rows: Array) -> None:
    """Write a chain or a covariance, with the `names` of its columns in the first line."""
    widths = [max(15, len(name)) for name in names]
    header = " ".join(name.rjust(width) for name, width in zip(names, widths, strict=True))
    with atomic(file) as temporary:
        formats = [f"%{width}.8g" for width in widths]
        np.savetxt(
            temporary,
            rows,
            formats,
            header=header.removeprefix(" "),
            comments="#",
            encoding="utf-8",
        )


def write_yaml(file: Path, content: dict[str, Any]) -> None:
    """Write `content` as Cobaya writes yaml."""
    write_text(file, yaml_dump(content))
