"""A user's measured spectra, given to stored learned likelihoods."""

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import HMCODE, ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

FORMATS = ROOT / "tests" / "formats"
POINT = {"S8": 0.8, "sbi_A_IA": 0.5, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.7, "n_s": 0.96}
PAIRS = np.transpose(np.triu_indices(5)) + 1
LOWER_TRIANGLE = np.lexsort(PAIRS.T)  # 11, 21, 22, 31 …
OWN = np.load(FORMATS / "version2.likelihood.npz")[".spectra"].reshape(15, 3)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("spectra") / "spectra.txt"


def loglike(file=None, table=None, version=2):
    if table is not None:
        np.savetxt(file, table)
    options = {
        "file": str(FORMATS / f"version{version}.likelihood.npz"),
        "spectra": file and str(file),
    }
    info = {
        "theory": {"kids_emu_likelihoods.Emulator": HMCODE},
        "likelihood": {"kids_emu_likelihoods.NeuralLikelihood": options},
        "params": POINT,
    }
    return get_model(info).logposterior([]).loglike


def test_both_formats_hold_the_same_likelihood():
    assert loglike(version=2) == pytest.approx(loglike(version=1), abs=0.02)


@settings(max_examples=8)
@given(st.permutations(range(15)), st.booleans(), st.sampled_from([0, 1]))
def test_labelled_pairs_in_any_order(file, order, swapped, first):
    table = np.c_[(PAIRS[:, ::-1] if swapped else PAIRS) - 1 + first, OWN]
    assert loglike(file, table[order]) == loglike()


def test_labelled_bands_in_one_column(file):
    by_band = np.c_[np.tile(PAIRS, (3, 1)), OWN.T.ravel()]
    assert loglike(file, by_band) == loglike()


@pytest.mark.parametrize("table", [OWN, OWN.ravel(), np.c_[PAIRS, OWN][LOWER_TRIANGLE]])
@pytest.mark.parametrize("index", [False, True])
def test_spectra_as_pandas_saves_them(file, table, index):
    pytest.importorskip("pandas", reason="needs pandas").DataFrame(table).to_csv(file, index=index)
    assert loglike(file) == loglike()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (OWN[LOWER_TRIANGLE], "better in the order 11, 21, 22.*Start each row with the two bins"),
        (np.c_[PAIRS, OWN[LOWER_TRIANGLE]], "which no parameter can fit"),
        (np.c_[np.minimum(PAIRS, 4), OWN], "must name every pair"),
    ],
)
def test_pairs_that_are_mixed_up(file, table, message):
    with pytest.raises(LoggedError, match=message):
        loglike(file, table)


def test_simulations_from_across_the_prior_pass(file):
    spectra = np.load(FORMATS / "version1.simulations.npz")["spectra"][:10]
    assert np.isfinite([loglike(file, one) for one in spectra]).all()


def test_format_1_needs_labels(file):
    assert loglike(file, np.c_[PAIRS, OWN], version=1) == pytest.approx(
        loglike(version=1), abs=1e-3
    )
    with pytest.raises(LoggedError, match="cannot be checked"):
        loglike(file, OWN, version=1)
