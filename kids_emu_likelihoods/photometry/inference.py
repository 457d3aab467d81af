"""From a catalogue to realisations of each bin's n(z)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..support import options
from ..support.files import write_arrays
from ..surveys.nz_files import MOST_REALISATIONS
from .catalogue import Catalogue
from .gibbs import Sampler

SWEEPS = 1500


@dataclass(frozen=True)
class Realisations:
    """Posterior samples of each bin's n(z), as histograms.

    Parameters
    ----------
    z, widths
        The centres and widths of the redshift cells, each of shape (redshifts,).
    nz
        n(z), normalised to unit integral, of shape (realisations, bins, redshifts).
    """

    z: Array
    nz: Array
    widths: Array

    @property
    def mean_redshifts(self) -> Array:
        """The mean redshift of each n(z), of shape (realisations, bins)."""
        return self.nz @ (self.z * self.widths)

    def save(self, path: Path) -> None:
        """Write the realisations as a `.npz` file for the likelihoods' `nz_file` option."""
        z, nz = self.z, self.nz
        if np.ptp(self.widths) > 1e-6:
            # They join the values by lines, which between uneven cells would move the mean.
            z, nz = (z[:, None] + np.outer(self.widths, [-0.499, 0.499])).ravel(), nz.repeat(2, -1)
        write_arrays(path, {"z": z, "nz": nz})

    def __str__(self) -> str:
        lines = [f"{'bin':>3}{'mean redshift':>22}{'independent realisations':>28}"]
        for number, means in enumerate(self.mean_redshifts.T, 1):
            words = f"{means.mean():.4f} ± {means.std():.4f}"
            lines.append(f"{number:3}{words:>22}{effective_size(means):28.0f}")
        return "\n".join(lines)


def effective_size(series: Array) -> float:
    """Estimate the effective sample size of a chain of shape (samples,).

    It is N / (1 + 2 Σ ρ), with the autocorrelation ρ summed up to its first zero.
    """
    power = np.abs(np.fft.rfft(series - series.mean(), 2 * len(series))) ** 2
    covariance = np.fft.irfft(power)[: len(series)]
    if covariance[0] == 0:
        return len(series)
    return len(series) / (2 * covariance[: np.argmax(covariance <= 0)].sum() / covariance[0] - 1)


def infer_nz(
    catalogue: Catalogue,
    *,
    realisations: int = 100,
    sweeps: int = SWEEPS,
    concentration: float = 1,
    seed: int = 0,
    progress: bool = False,
) -> Realisations:
    """Sample the posterior of each bin's n(z), given the photometry of its galaxies.

    One population is inferred from all the galaxies, so bins may be chosen by photometry.

    Parameters
    ----------
    realisations
        The number of samples to keep, evenly spaced along the chain.
    sweeps
        The number of Gibbs steps, of which the first fifth are burn-in.
    concentration
        The Dirichlet prior's α for a redshift cell of the mean width.
    progress
        Whether to show a progress bar.
    """
    from tqdm import trange

    realisations = options.integer("realisations", realisations, 2, MOST_REALISATIONS)
    sweeps = options.integer("sweeps", sweeps, 2 * realisations, 10**7)
    widths, bins = np.diff(catalogue.z_edges), catalogue.bin.max()
    per_redshift = catalogue.likelihood.shape[1] // len(widths)
    alpha = options.number("concentration", concentration, 0.01, 1000) / per_redshift
    alphas = alpha * np.repeat(widths / widths.mean(), per_redshift)
    random = np.random.default_rng(options.integer("seed", seed, 0, 2**32))
    sampler = Sampler(catalogue.likelihood, alphas, random)

    burn_in, total, histograms = sweeps // 5, 0 * sampler.shares, []
    kept = np.linspace(sweeps - 1, burn_in, realisations, endpoint=False).astype(int)
    for sweep in trange(sweeps, desc="Sweeps", disable=not progress):
        cells = sampler.sweep()
        total += sampler.shares
        if sweep in (burn_in // 4, burn_in):
            sampler.tune(total / total.sum())
            total[:] = 0
        if sweep in kept:
            slots = catalogue.bin * len(widths) + cells // per_redshift
            histograms.append(np.bincount(slots, catalogue.weight, (bins + 1) * len(widths)))
    counts = np.reshape(histograms, (realisations, bins + 1, -1))[:, 1:]
    nz = counts / counts.sum(axis=-1, keepdims=True) / widths
    return Realisations(catalogue.z_edges[:-1] + widths / 2, nz, widths)
