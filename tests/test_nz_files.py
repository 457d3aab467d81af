"""A user's own n(z) realisations."""

import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, model
from scipy.special import logsumexp

from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.surveys.nz_files import read_nz
from kids_emu_likelihoods.surveys.simulated import binned_sources

CLEAN = "z n1 n2\n0.1 1.5 0\n0.3 2.5 1e-1\n0.5 0.5 3\n"
SOURCES = binned_sources(None)[0]
SHIFTS = (-0.03, 0, 0.02)


def written(tmp_path, text):
    (tmp_path / "nz.txt").write_bytes(text.encode())
    return tmp_path / "nz.txt"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", ", "),
        CLEAN.replace(" ", "\t").replace("\n", "\r\n"),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace(" ", ",").replace("\n", ",\n,,,\n"),
        "\ufeffMy survey, 2026\n\n# a comment\n" + CLEAN.upper(),
        '"z","n1","n2"\n"0,1","1,5",0\n"0,3","2,5","1e-1"\n"0,5","0,5",3',
    ],
)
def test_a_table_as_users_save_it(tmp_path, text):
    clean = read_nz(written(tmp_path, CLEAN), "centres")
    found = read_nz(written(tmp_path, text), "centres")
    np.testing.assert_array_equal(found.z, [0.1, 0.3, 0.5])
    np.testing.assert_array_equal(found.density, clean.density)


def test_edges_and_centres_give_the_same_sources(tmp_path):
    edges = CLEAN.replace("\n0.1", "\n0").replace("\n0.3", "\n0.2").replace("\n0.5", "\n0.4")
    np.testing.assert_allclose(read_nz(written(tmp_path, edges), "left_edges").z, [0.1, 0.3, 0.5])


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        (CLEAN, None, "centres of bins or their edges"),
        (CLEAN + "0.7 1", "centres", "line 5 has 2 numbers"),
        (CLEAN + "0.7 1 n/a", "centres", "line 5.*n/a"),
        (CLEAN.replace("1.5", "1.5x"), "centres", "line 2.*1.5x"),
        (CLEAN.replace("0.1 ", "#DIV/0! "), "centres", "line 2.*DIV"),
        (CLEAN + "0.7 1 nan", "centres", "line 5.*not a finite"),
        (CLEAN + "0.4 1 1", "centres", "rising redshifts"),
        (CLEAN + "0.1 1 1", "centres", "realisation 1 does not have"),
        ("z n1\n0.1 0\n0.2 0\n0.3 0", "centres", "empty"),
        ("0 0.1 1\n0.1 0.2 3\n0.2 0.3 2", "left_edges", "more than one column of redshifts"),
        ("only words", "centres", "no rows of numbers"),
    ],
)
def test_bad_tables(tmp_path, text, column, message):
    with pytest.raises(InputError, match=f"nz.txt.*{message}"):
        read_nz(written(tmp_path, text), column)


def loglike(dz=0, **options):
    params = PLANCK | {"shear_A_IA": 1} | {f"shear_dz{i}": dz for i in range(1, 6)}
    run = model({"Emulator": HMCODE}, {"CosmicShear": {"simulate": True} | options}, params)
    return run.logposterior([]).loglike


@pytest.mark.parametrize("suffix", [".npz", ".txt"])
def test_averaging_shifted_realisations_is_averaging_over_shifts(tmp_path, suffix):
    z = SOURCES.z
    nz = np.array([[np.interp(z - shift, z, n, 0) for n in SOURCES.density] for shift in SHIFTS])
    file = str(tmp_path / f"nz{suffix}")
    if suffix == ".npz":
        np.savez(file, z=z, nz=nz)
    else:
        np.savetxt(file, np.vstack([np.c_[z, realisation.T] for realisation in nz]))
    options = {"nz_file": file, "nz_column": "centres"}
    each = [loglike(dz=shift + 0.01) for shift in SHIFTS]
    assert loglike(0.01, nz_realisation=2, **options) == pytest.approx(each[2], abs=0.03)
    average = logsumexp(each) - np.log(3)
    assert loglike(0.01, nz_average="all", **options) == pytest.approx(average, abs=0.03)
    with pytest.raises(LoggedError, match="has 3 realisations"):
        loglike(nz_average=4, **options)


def test_realisations_need_a_source():
    with pytest.raises(LoggedError, match="Give yours as `nz_file`"):
        loglike(nz_average=10)
    with pytest.raises(LoggedError, match=r"absent\.npz is missing"):
        loglike(nz_file="absent.npz")


def test_a_file_replaces_the_calibration(kv450_data):
    with pytest.raises(LoggedError, match=r"`nz` is for the n.z. that `nz_file` replaces"):
        model({"Emulator": HMCODE}, {"KV450": {"nz": "CCfit", "nz_file": "nz.npz"}}, PLANCK)
