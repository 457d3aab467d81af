"""A user's own n(z) realisations."""

import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, model
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.surveys.nz_files import read_nz
from kids_emu_likelihoods.surveys.simulated import binned_sources

CLEAN = "z n1 n2\n0.1 1.5 0\n0.3 2.5 1e-1\n0.5 0.5 3\n0.7 0 0\n"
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
        '"z","n1","n2"\n"0,1","1,5",0\n"0,3","2,5","1e-1"\n"0,5","0,5",3\n"0,7",0,0',
        *(
            CLEAN.replace("z n1 n2", heading)
            for heading in ("0 1 2", "1 2 3", "z 1 2", "z 0.3 0.9", "0 n1 n2", "z bin 1 bin 2")
        ),
        "z n10 n9\n0.1 0 1.5\n0.3 1e-1 2.5\n0.5 3 0.5\n0.7 0 0",
    ],
)
def test_a_table_as_users_save_it(tmp_path, text):
    clean = read_nz(written(tmp_path, CLEAN), "centres")
    found = read_nz(written(tmp_path, text), "centres")
    np.testing.assert_array_equal(found.z, [0.1, 0.3, 0.5, 0.7])
    np.testing.assert_array_equal(found.density, clean.density)


def test_edges_and_centres_give_the_same_sources(tmp_path):
    counts = "0 3 7\n0.2 9 8\n0.4 2 9\n0.6 0 0"
    found = read_nz(written(tmp_path, counts), "left_edges")
    np.testing.assert_allclose(found.z, [0.1, 0.3, 0.5, 0.7])


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        (CLEAN, None, "centres of bins or their edges"),
        (CLEAN + "0.9 1", "centres", "line 6 has 2 numbers"),
        (CLEAN + "0.9 1 n/a", "centres", "line 6.*n/a"),
        (CLEAN.replace("1.5", "1.5x"), "centres", "line 2.*1.5x"),
        (CLEAN.replace("0.1 ", "#DIV/0! "), "centres", "line 2.*DIV"),
        (CLEAN + "0.9 1 nan", "centres", "line 6.*not a finite"),
        (CLEAN + "0.4 1 1", "centres", "rising redshifts"),
        (CLEAN + "0.1 1 1", "centres", "realisation 1 does not have"),
        ("z n1\n0.1 0\n0.2 0\n0.3 0", "centres", "empty"),
        ("0 0.1 1\n0.1 0.2 3\n0.2 0.3 2", "left_edges", "more than one column of redshifts"),
        (CLEAN.replace("0.1 ", "about 0.1 "), "centres", "line 2.*about"),
        (CLEAN.replace("0.1 ", "NA "), "centres", "line 2.*NA"),
        (CLEAN.replace("1.5 0", "n/a n/a"), "centres", "line 2.*n/a"),
        (CLEAN.replace("z n1 n2", "0 2 5"), "centres", "line 1 could be the columns' names"),
        (CLEAN.removesuffix("0.7 0 0\n"), "centres", "cut short.*z = 0.7 and zeros"),
        (CLEAN + "0.9 0 3.2", "centres", "bin 2 is still at 100"),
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


@pytest.mark.slow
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


def table_of(sources):
    return np.c_[sources.z, sources.density.T][5::10]


@pytest.mark.slow
@pytest.mark.parametrize("names", [None, ["z", 1, 2, 3, 4, 5], ["z", *"abcde"]])
@pytest.mark.parametrize("index", ["none", "row numbers", "z"])
def test_a_table_as_pandas_saves_it(tmp_path, names, index):
    pandas = pytest.importorskip("pandas", reason="needs pandas")
    np.savetxt(tmp_path / "plain.txt", table_of(SOURCES))
    frame = pandas.DataFrame(table_of(SOURCES), columns=names)
    if index == "z":
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    frame.to_csv(tmp_path / "nz.csv", index=index != "none")
    plain, saved = (
        loglike(nz_file=str(tmp_path / name), nz_column="centres")
        for name in ("plain.txt", "nz.csv")
    )
    assert saved == pytest.approx(plain, abs=1e-9)


def headed(tmp_path, heading, bins):
    """The options for a table that has these `bins` of `SOURCES`, from left to right."""
    table, delimiter = table_of(SOURCES)[:, [0, *bins]], "," if "," in heading else " "
    np.savetxt(tmp_path / "nz.txt", table, delimiter=delimiter, header=heading, comments="")
    return {"nz_file": str(tmp_path / "nz.txt"), "nz_column": "centres"}


@pytest.mark.slow
@pytest.mark.parametrize("comment", ["", "# "])
@pytest.mark.parametrize(
    ("heading", "bins"),
    [
        ("z,z02,z045,z06,z085,z10", [1, 2, 3, 4, 5]),
        ("z z_0p2 z_0p45 z_0p6 z_0p85 z_1p0", [1, 2, 3, 4, 5]),
        ("z bin5 bin4 bin3 bin2 bin1", [5, 4, 3, 2, 1]),
        ("z,bin 5,bin 4,bin 3,bin 2,bin 1", [5, 4, 3, 2, 1]),
        ("z Y3_10 Y3_11 Y3_12 Y3_8 Y3_9", [3, 4, 5, 1, 2]),
        ("z bin1 bin10 bin2 bin4 bin7", [1, 5, 2, 3, 4]),
        ("z bin2 bin1 bin3 bin4 bin5\n# made on 2 May", [2, 1, 3, 4, 5]),
        ("z a b c d e\n# density: 5 4 3 2 1\n# 0 5 4 3 2 1", [1, 2, 3, 4, 5]),
    ],
)
def test_headings_give_the_bins_that_their_author_meant(tmp_path, comment, heading, bins):
    expected = loglike(**headed(tmp_path, "", [1, 2, 3, 4, 5]))
    assert loglike(**headed(tmp_path, comment + heading, bins)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("heading", "bins", "meant"),
    [("z b2 b1", [1, 2], [2, 1]), ("z far near", [2, 1], [2, 1]), ("z z02 z1", [1, 2], [1, 2])],
)
def test_only_bin_numbers_overrule_the_file_and_the_means(tmp_path, heading, bins, meant):
    headed(tmp_path, heading, bins)
    found = read_nz(tmp_path / "nz.txt", "centres")
    heights = table_of(SOURCES)[:, meant].T
    np.testing.assert_allclose(found.density[0], heights / np.trapezoid(heights, found.z)[:, None])


def test_headings_that_agree_with_no_order_are_refused(tmp_path):
    with pytest.raises(LoggedError, match=r"nz\.txt has z10, z02.*Rename them"):
        loglike(**headed(tmp_path, "z,z10,z02,z045,z06,z085", [5, 1, 2, 3, 4]))


@given(st.integers(4, 119))
def test_a_table_cut_at_any_line_is_refused_or_keeps_its_means(tmp_path_factory, rows):
    file, table = tmp_path_factory.mktemp("cut") / "nz.txt", table_of(SOURCES)
    np.savetxt(file, table[:rows])
    try:
        found = read_nz(file, "centres")
    except InputError as error:
        assert rows < 45, error
    else:
        means = found.density[0] @ found.z / found.density[0].sum(axis=1)
        np.testing.assert_allclose(
            means, table[:, 0] @ table[:, 1:] / table[:, 1:].sum(0), atol=2e-3
        )


def test_kv450s_own_table_whole_and_cut(kv450_data, tmp_path):
    files = sorted(kv450_data.glob("REDSHIFT_DISTRIBUTIONS/Nz_DIR/*Mean/*"))
    z, heights = np.loadtxt(files[0])[:, 0], [np.loadtxt(file)[:, 1] for file in files]
    table, file = np.transpose([z, *heights]), tmp_path / "nz.csv"
    np.savetxt(file, table, delimiter=",", header="0,1,2,3,4,5", comments="")
    found = read_nz(file, "left_edges")
    assert np.trapezoid(found.z * found.density[0, 4], found.z) == pytest.approx(0.998, abs=1e-3)
    np.savetxt(file, table[z < 2])
    with pytest.raises(InputError, match="may be cut short"):
        read_nz(file, "left_edges")


def test_realisations_need_a_source():
    with pytest.raises(LoggedError, match="Give yours as `nz_file`"):
        loglike(nz_average=10)
    with pytest.raises(LoggedError, match=r"absent\.npz is missing"):
        loglike(nz_file="absent.npz")


def test_a_file_replaces_the_calibration(kv450_data):
    with pytest.raises(LoggedError, match=r"`nz` is for the n.z. that `nz_file` replaces"):
        model({"Emulator": HMCODE}, {"KV450": {"nz": "CCfit", "nz_file": "nz.npz"}}, PLANCK)
