"""n(z) from photometry."""

import numpy as np
import pytest
from helpers import HMCODE, PLANCK, model
from made_up_photometry import EDGES, Z, observed
from scipy import stats

from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.photometry import Catalogue, infer_nz
from kids_emu_likelihoods.photometry.gibbs import Sampler
from kids_emu_likelihoods.surveys.nz_files import read_nz


def test_the_sampler_has_the_exact_posterior_of_three_cells():
    """Two of the cells look nearly alike, so this needs the long steps."""
    random = np.random.default_rng(0)
    confusion = np.array([[0.45, 0.4, 0.15], [0.4, 0.45, 0.15], [0.1, 0.1, 0.8]])
    seen = random.choice(3, 3000, p=np.array([0.5, 0.2, 0.3]) @ confusion)
    sampler = Sampler(Catalogue([0, 1, 2, 3], confusion.T[seen]).likelihood, 2, random)
    sampler.tune(np.array([0.35, 0.35, 0.3]))
    found = np.array([(sampler.sweep(), sampler.shares)[1] for _ in range(1200)])[100:]

    grid = random.dirichlet([2, 2, 2], 400_000)
    ln_likelihood = np.log(grid @ confusion) @ np.bincount(seen)
    weights = np.exp(ln_likelihood - ln_likelihood.max())
    sigma = np.sqrt(np.diag(np.cov(grid.T, aweights=weights)))
    assert (np.abs(found.mean(axis=0) - np.average(grid, 0, weights)) < 0.2 * sigma).all()
    np.testing.assert_allclose(found.std(axis=0), sigma, rtol=0.12)


@pytest.mark.slow
def test_it_is_calibrated_for_populations_drawn_from_the_prior():
    random, cells, means = np.random.default_rng(1), [], []
    for seed in range(16):
        catalogue, truth, _ = observed(
            1500, seed, random.dirichlet(np.ones(len(Z))), (0, 0.7, 1.4, 2.5)
        )
        found = infer_nz(catalogue, realisations=50, sweeps=400, seed=seed)
        populated = found.nz.mean(axis=0) > 0.3
        cells += list((found.nz < truth).mean(axis=0)[populated])
        means += list((found.mean_redshifts < 0.05 * truth @ Z).mean(axis=0))
    assert np.mean(np.abs(np.subtract(cells, 0.5)) < 0.34) == pytest.approx(0.68, abs=0.06)
    assert stats.kstest(means, "uniform").pvalue > 0.01


def test_it_recovers_what_stacking_misses_and_feeds_a_likelihood(tmp_path, capsys):
    catalogue, truth, stacked = observed(8000, 0)
    file, arrays = tmp_path / "galaxies.npz", vars(catalogue)
    np.savez(file, **arrays | {"likelihood": catalogue.likelihood.toarray()})
    main(["nz", str(file), "--sweeps", "400"])
    assert "mean redshift" in capsys.readouterr().out
    means = 0.05 * np.load(tmp_path / "galaxies.nz.npz")["nz"] @ Z
    assert (np.abs(means.mean(axis=0) - 0.05 * truth @ Z) < 3.5 * means.std(axis=0)).all()
    assert np.abs(0.05 * (stacked - truth) @ Z / means.std(axis=0)).max() > 8

    options = {"simulate": True, "nz_file": str(tmp_path / "galaxies.nz.npz"), "nz_average": "all"}
    run = model({"Emulator": HMCODE}, {"CosmicShear": options}, PLANCK | {"shear_A_IA": 0})
    assert np.isfinite(run.logpost([]))
    with pytest.raises(SystemExit, match=r"exists.*--force"):
        main(["nz", str(file)])


def test_types_and_magnitudes_break_a_degeneracy():
    """A galaxy of the second type looks like one of the first at a higher redshift."""
    random = np.random.default_rng(2)
    magnitude, kind = random.integers(2, size=(2, 4000))
    z = random.normal(0.5 + 0.5 * magnitude, 0.1).clip(0.1)
    colour = random.normal(z + 0.4 * kind, 0.05)
    hint = np.where(random.random(4000) < 0.9, kind, 1 - kind)
    by_type = np.where(hint[:, None] == [0, 1], 0.9, 0.1)[:, None]
    likelihood = stats.norm.pdf(colour[:, None, None], Z[:, None] + [0, 0.4], 0.05) * by_type
    likelihood = likelihood[..., None] * np.eye(2)[magnitude][:, None, None]
    found = infer_nz(Catalogue(EDGES, likelihood), sweeps=500).mean_redshifts
    assert found.mean() == pytest.approx(z.mean(), abs=3.5 * found.std())
    assert found.std() < 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z_edges": Z}, "one more edge"),
        ({"z_edges": EDGES[::-1]}, "rising"),
        ({"likelihood": -np.ones((3, 50))}, "not their logarithms"),
        ({"likelihood": np.ones((3, 50)) * [[1], [np.nan], [1]]}, "galaxy 1 is"),
        ({"likelihood": np.ones((3, 50, 101))}, "5000 cells"),
        ({"bin": [0, 0, 2]}, "Bin 1 has no galaxy"),
        ({"bin": [1, 1.5, 2]}, "whole numbers"),
        ({"weight": [1, 1]}, "each of the 3 galaxies"),
        ({"weights": [1, 1, 1]}, "must be a .npz file with the arrays"),
    ],
)
def test_a_bad_catalogue_is_named_with_its_fault(tmp_path, change, message):
    np.savez(tmp_path / "bad.npz", **{"z_edges": EDGES, "likelihood": np.ones((3, 50))} | change)
    with pytest.raises(SystemExit, match=rf"bad\.npz.*{message}"):
        main(["nz", str(tmp_path / "bad.npz")])


def test_uneven_cells_keep_their_mean_in_the_file(tmp_path):
    edges = np.r_[np.linspace(0, 0.8, 17), 1, 1.4, 2]
    cells = np.digitize(np.random.default_rng(0).normal(0.7, 0.15, 500), edges) - 1
    found = infer_nz(Catalogue(edges, np.eye(19)[cells]), realisations=5, sweeps=20)
    found.save(tmp_path / "nz.npz")
    sources = read_nz(tmp_path / "nz.npz", None)
    np.testing.assert_allclose(
        np.trapezoid(sources.z * sources.density, sources.z), found.mean_redshifts, atol=1e-4
    )
