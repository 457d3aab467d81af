"""The simulator's mean and a Gaussian covariance in closed form, which the compression uses."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..cosmology.interface import Cosmology, Values
from ..lensing.limber import Limber
from ..lensing.model import ShearModel
from ..lensing.multipoles import Multipoles, spin_factor
from ..lensing.statistic import Statistic
from ..lensing.survey import Survey, layout
from ..lensing.systematics import Systematics
from ..lensing.tracers import Shear
from ..support.gaussian import cholesky, dense
from .simulator import Simulator


class Offset(Systematics):
    """The mean power that additive and PSF biases add: `bands`, of shape (pairs, bands)."""

    def __init__(self, bins: int, bands: Array) -> None:
        super().__init__("sbi", bins)
        self.bands = bands

    def additive(self, values: Values) -> Array:
        """Return the power added to each band of each pair, which no parameter changes."""
        return self.bands


def analytic_model(simulator: Simulator, data: Array, fiducial: Cosmology) -> ShearModel:
    """Build a Gaussian model of the simulator's pseudo-C_ℓ: Limber's spectra mixed by the mask.

    The biases and redshift shifts are held at their means.

    Parameters
    ----------
    data
        The measured bands, of shape (pairs × bands,).
    fiducial
        The cosmology at which the covariance is computed.
    """
    galaxies, estimator, footprint = simulator.galaxies, simulator.estimator, simulator.footprint
    dz, m, *additive = galaxies.bias_means
    counts = galaxies.counts
    offset = estimator.of_sums(counts, counts * galaxies.offsets(*additive), 0 * counts)
    sources = galaxies.mean_sources.moved(dz)
    multipoles, ell = Multipoles(2, estimator.lmax, stride=2), estimator.ell[2:].astype(float)
    filters = estimator.filters(galaxies.counts)[..., 2:] * spin_factor(ell)
    gains = np.outer(1 + m, 1 + m)[np.triu_indices(len(m))]
    bands = [("C_ell", x) for x in np.sqrt(estimator.edges[1:] * estimator.edges[:-1])]

    limber = Limber(sources, multipoles)
    cone = limber.lightcone(fiducial)
    lensing = Shear(sources, limber).kernels(cone).lensing
    area = footprint.mask.sum() * footprint.pixel_area
    noise = galaxies.mean_sigma_e**2 * area / galaxies.counts.sum(axis=1)
    # Unlike the signal, the noise is not smoothed by the pixels. This is close enough to compress.
    mixing = filters.mean(axis=0) / estimator.pixel_window[2:] ** 2
    statistic = Statistic(bands, multipoles, ell, np.ones_like(ell), mixing)
    operator = gains[:, None, None] * filters @ multipoles.interpolation(ell)
    return ShearModel(
        Survey(
            name="the simulated survey",
            sources=sources,
            multipoles=multipoles,
            operator=operator,
            b_operator=0 * operator,
            points=layout(sources.bins, bands),
            data=data,
            covariance=statistic.covariance(
                limber.spectra(lensing, lensing, cone.power), noise, area
            ),
            systematics=Offset(sources.bins, offset.reshape(len(gains), -1)),
        )
    )


def with_simulated_covariance(model: ShearModel, mocks: Array) -> ShearModel:
    """Return `model` with a covariance estimated from `mocks`, of shape (mocks, pairs × bands).

    Ledoit–Wolf shrinkage pulls it towards a multiple of the analytic one, the more the fewer mocks.
    """
    from sklearn.covariance import ledoit_wolf

    factor = dense(cholesky(model.survey.covariance, model.survey.name))
    covariance = factor @ ledoit_wolf(mocks @ model.whitening.T)[0] @ factor.T
    return ShearModel(replace(model.survey, covariance=covariance))
