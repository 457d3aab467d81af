"""KiDS-450 band powers from the quadratic estimator (Köhlinger et al. 2017)."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag

from ..arrays import Array, vector, xp
from ..cosmology.interface import Values
from ..lensing.correlations import ARCMIN
from ..lensing.multipoles import Multipoles
from ..lensing.redshifts import Sources
from ..lensing.survey import Survey, layout
from ..lensing.systematics import Systematics
from ..support import options
from .nz_files import centres, realisation_numbers
from .releases import Files, Release

RELEASE = Release(
    "kids450",
    "https://raw.githubusercontent.com/Harry45/gp_emulator/"
    "04d6667cfbb8daff92e625c6405d85f4a5e01f13/data_for_likelihood/",
)
BINS = {3: ("0.10z0.30", "0.30z0.60", "0.60z0.90"), 2: ("0.10z0.45", "0.45z0.90")}
BANDS = {"EE": 7, "BB": 6}
BOOTSTRAPS = 200  # of the release's 1000, the ones whose checksums are known
MULTIPOLES = Multipoles(10, 4001)


class KiDS450Systematics(Systematics):
    """The KiDS-450 nuisance model: excess noise, shear calibration and B-mode resetting bias.

    Parameters
    ----------
    windows
        From C_ℓ at the multipole nodes to each pair's 7 E bands and then its 6 B bands, of shape
        (pairs, 13, multipoles).
    noise
        The shape-noise power σ_e²/n of each bin in sr, of shape (bins,).
    m
        The fiducial multiplicative bias of each bin, of shape (bins,).
    resetting
        The mean and covariance of the resetting bias's amplitude and exponent, of shapes (2,) and
        (2, 2), or None to leave that bias out.
    """

    def __init__(
        self, windows: Array, noise: Array, m: Array, resetting: tuple[Array, Array] | None
    ) -> None:
        super().__init__("kids450", len(noise))
        first, second = np.triu_indices(len(noise))
        self.A_noise = [f"kids450_A_noise{number + 1}" for number in range(len(noise))]
        self.calibrations = 1 + m - m[0]
        # The noise bands of every pair, for unit A_noise in each bin.
        in_pair = (first == second) * (first == np.arange(len(noise))[:, None]) * noise[:, None]
        self.noise_bands = (in_pair[..., None] * windows.sum(axis=-1)).reshape(len(noise), -1)
        self.shape = windows.shape[:2]

        self.resetting = resetting and (resetting[0], np.linalg.cholesky(resetting[1]))
        f = MULTIPOLES.nodes * (MULTIPOLES.nodes + 1) / (2 * np.pi)
        self.ln_pair_noise = np.log(np.outer(np.sqrt(noise[first] * noise[second]), f)).ravel()
        in_b_modes = (np.arange(windows.shape[1]) >= BANDS["EE"])[:, None]
        self.b_windows = block_diag(*(windows / f * in_b_modes)).T

    def nonlinear(self) -> list[str]:
        """List the parameters that change the signal other than as a polynomial's weights."""
        return [*self.alignments.nonlinear, "kids450_m"]

    def shifts(self, values: Values) -> None:
        """Return None, as the KiDS-450 analysis has no redshift shifts."""
        return None

    def calibration(self, values: Values) -> Array:
        """Compute 1 + m for each bin. `kids450_m` is the first bin's m, and moves all alike."""
        return self.calibrations + values["kids450_m"]

    def additive(self, values: Values) -> Array:
        """Compute the excess noise and resetting bias in each band, with shape (pairs, 13).

        The noise is A_noise,i N_i in the auto-spectra, with N = σ_e²/n. The bias is A [ℓ(ℓ+1)/2π
        √(N_i N_j)]^β in the B-mode ℓ(ℓ+1) C_ℓ/2π.
        """
        amplitudes = [values.get(name, 0.0) for name in self.A_noise]
        bands = vector(*amplitudes) @ self.noise_bands
        if self.resetting:
            mean, factor = self.resetting
            offsets = vector(values["kids450_reset1"], values["kids450_reset2"])
            amplitude, exponent = mean + factor @ offsets
            bands = bands + amplitude * (xp.exp(exponent * self.ln_pair_noise) @ self.b_windows)
        return bands.reshape(self.shape)


def kids450_files(bins: int, resetting_bias: bool) -> list[str]:
    """Return the names of the files that `read_kids450` reads with these options."""
    starts = (f"{bins}zbins/", "multipoles_", *["Resetting_bias/"] * bool(resetting_bias))
    return [name for name in RELEASE.checksums if name.startswith(starts)] + _mean_files(bins)


def bootstrap_files(bins: int, numbers: range | None) -> list[list[str]]:
    """Return each bin's file for the n(z) realisations with these `numbers`, or for all."""
    return [
        [f"Nz_DIR/bootstraps/{z}/n_z_avg_bootstrap{number}.hist" for z in BINS[bins]]
        for number in realisation_numbers(numbers, BOOTSTRAPS, "KiDS-450")
    ]


def read_kids450(
    bins: int = 3, nz_at: str = "centres", resetting_bias: bool = True, files: Files = RELEASE.files
) -> Survey:
    """Read the KiDS-450 band powers ℓ(ℓ+1) C_ℓ/2π, without cuts: the E modes, then the B modes.

    Parameters
    ----------
    bins
        The number of redshift bins, 3 or 2.
    nz_at
        Where the heights of the n(z) histograms are placed: at the "centres" of their cells, or at
        the "left_edges", as in the release's own likelihood.
    resetting_bias
        Whether to model the B modes' resetting bias.
    files
        The function that finds the release's files.
    """

    def load(name: str) -> Array:
        return np.loadtxt(files([name])[0])

    folder = f"{bins}zbins/"
    pairs = list(zip(*np.tril_indices(bins), strict=True))  # in the release's order
    ours = [pairs.index((j, i)) for i, j in zip(*np.triu_indices(bins), strict=True)]
    windows = _windows(
        load(folder + "band_window_matrix_nell100.dat"),
        load(folder + "multipole_nodes_for_band_window_functions_nell100.dat"),
        len(pairs),
    )[ours]
    labels = layout(bins, [(m, ell) for m in BANDS for ell in load(f"multipoles_{m}.dat")[:, 0]])
    _, _, sigma_e1, sigma_e2, density, _ = load(folder + f"sigma_int_n_eff_{bins}zbins.dat").T
    resetting = None
    if resetting_bias:
        mean = load("Resetting_bias/parameters_B_mode_model.dat")[:2]
        resetting = mean, load("Resetting_bias/covariance_B_mode_model.dat")
    in_e_modes = (np.arange(windows.shape[1]) < BANDS["EE"])[:, None]
    return Survey(
        name="KiDS-450",
        sources=_sources([_mean_files(bins)], nz_at, files).mean,
        multipoles=MULTIPOLES,
        operator=windows * in_e_modes,
        b_operator=windows * ~in_e_modes,
        points=labels[np.lexsort((labels.bin1, labels.bin2, labels.statistic == "BB"))],
        data=np.concatenate(
            [
                load(f"{folder}band_powers_{m}_z{i + 1}xz{j + 1}.dat")
                for m in BANDS
                for i, j in pairs
            ]
        ),
        covariance=load(folder + "covariance_all_z_EE_BB.dat"),
        systematics=KiDS450Systematics(
            windows,
            noise=(sigma_e1**2 + sigma_e2**2) / 2 / density * ARCMIN**2,
            m=load(folder + "m_correction_avg.txt")[:, 1],
            resetting=resetting,
        ),
        agn_k_max=50,
    )


def read_bootstraps(bins: int, nz_at: str, numbers: range | None, files: Files) -> Sources:
    """Read the bootstrap realisations of the KiDS-450 n(z) with these `numbers`, or all 200.

    The numbers count from 0, and the other parameters are those of `read_kids450`.
    """
    return _sources(bootstrap_files(bins, numbers), nz_at, files)


def _mean_files(bins: int) -> list[str]:
    return [f"Nz_DIR/n_z_avg_{z}.hist" for z in BINS[bins]]


def _sources(names: list[list[str]], nz_at: str, files: Files) -> Sources:
    at_edges = options.choice("nz_at", nz_at, ("centres", "centers", "left_edges")) == "left_edges"
    tables = np.array([[np.loadtxt(file) for file in files(row)] for row in names])
    edges = tables[0, 0, :, 0]
    # The release adds half of the first bin's width, which is only 0.0003, to every edge.
    return Sources(edges + edges[1] / 2 if at_edges else centres(edges), tables[..., 1])


def _windows(matrix: Array, nodes: Array, pairs: int) -> Array:
    """Build each pair's matrix from a spectrum at our nodes to its E and then its B bands."""
    ell = np.arange(MULTIPOLES.low, MULTIPOLES.high + 1)
    band_power = (ell * (ell + 1) / (2 * np.pi))[:, None] * MULTIPOLES.interpolation(ell)
    from_nodes = CubicSpline(nodes, np.eye(len(nodes)))(ell).T @ band_power
    # A band uses only the block of columns of its own mode and pair.
    own = np.arange(pairs)
    blocks = [
        rows.reshape(pairs, -1, 2, pairs, len(nodes))[own, :, mode, own]
        for mode, rows in enumerate(np.split(matrix, [pairs * BANDS["EE"]]))
    ]
    return np.concatenate(blocks, axis=1) @ from_nodes
