"""`CosmicShear` on SACC and 2point files."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from cobaya.log import LoggedError
from conftest import survey_folder
from helpers import HMCODE, PLANCK, emulated, in_pyccl, mismatch, model, only
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from kids_emu_likelihoods.lensing.redshifts import Sources
from kids_emu_likelihoods.plugin.likelihoods.fiducial import fiducial
from kids_emu_likelihoods.surveys.simulated import simulate

Z = np.linspace(0, 3, 301)
NZ = {"near": np.exp(-0.5 * ((Z - 0.5) / 0.15) ** 2), "far": np.exp(-0.5 * ((Z - 1.8) / 0.3) ** 2)}
PAIRS = [("far", "near"), ("near", "near"), ("far", "far")]  # in no usual order
A_IA = 1.0
ELL = np.arange(2.0, 90000)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def likelihood(file, params=None, **options):
    params = PLANCK | {"shear_A_IA": A_IA} | (params or {})
    run = model({"Emulator": HMCODE}, {"CosmicShear": {"file": str(file), **options}}, params)
    run.logposterior(run.prior.reference(warn_if_no_ref=False, random_state=0))
    return only(run.likelihood)


def pyccl_spectra(z, bins, pairs):
    """pyccl's projection of the emulator's P(k,z), at every multipole of `ELL`."""
    ccl, cosmo, power = in_pyccl()
    tracers = {
        name: ccl.WeakLensingTracer(cosmo, dndz=(z, nz), ia_bias=(z, np.full_like(z, A_IA)))
        for name, nz in bins.items()
    }
    ell = np.unique(np.geomspace(2, ELL[-1], 150).round())
    spectra = {p: ccl.angular_cl(cosmo, *map(tracers.get, p), ell, p_of_k_a=power) for p in pairs}
    return {p: CubicSpline(np.log(ell), ell * c)(np.log(ELL)) / ELL for p, c in spectra.items()}


@cache
def wigner_d(theta):
    """d^ℓ₂₂ and d^ℓ₂₋₂ at an angle in arcmin, by the recurrence in ℓ."""
    x, signs = np.cos(np.radians(theta / 60)), np.array([1, -1])
    d = [0 * signs, (1 + signs * x) ** 2 / 4]
    for n in ELL[:-1]:
        rise = (2 * n + 1) * (n * (n + 1) * x - 4 * signs) * d[-1] - (n + 1) * (n * n - 4) * d[-2]
        d.append(rise / (n * ((n + 1) ** 2 - 4)))
    return np.array(d[1:])


def on_the_sphere(spectrum, theta):
    """ξ+ and ξ−. The taper stops the end of the sum from ringing."""
    taper = np.sin(np.pi / 2 * np.minimum(3 * (1 - ELL / ELL[-1]), 1)) ** 2
    return (2 * ELL + 1) / (4 * np.pi) * taper * spectrum @ wigner_d(theta)


@pytest.fixture(scope="module")
def ccl_spectra():
    return pyccl_spectra(Z, NZ, PAIRS)


def sacc_with_clustering():
    """The start of a 3×2pt file, with points and a tracer that are not shear."""
    sacc = pytest.importorskip("sacc", reason="needs sacc")
    content = sacc.Sacc()
    content.add_tracer("NZ", "lens", Z, NZ["near"], quantity="galaxy_density")
    content.add_tracer("NZ", "near", Z[:150], NZ["near"][:150], quantity="galaxy_shear")
    content.add_tracer("NZ", "far", Z, NZ["far"], quantity="galaxy_shear")
    content.add_ell_cl("galaxy_shearDensity_cl_e", "near", "lens", np.array([50, 90]), [1e-7, 2e-8])
    return sacc, content


def saved(content, name="data.fits"):
    """With errors of 1%."""
    content.add_covariance((0.01 * content.mean) ** 2, overwrite=True)
    (content.save_hdf5 if "hdf5" in name else content.save_fits)(name, overwrite=True)
    return name


def harmonic(ccl_spectra, kind="galaxy_shear_cl_ee", scale=1):
    sacc, content = sacc_with_clustering()
    every, centres = np.arange(4000.0), np.geomspace(15, 2500, 8)
    weights = np.exp(-0.5 * ((every[:, None] / centres - 1) / 0.15) ** 2)
    weights /= weights.sum(axis=0)
    window = sacc.BandpowerWindow(every, scale * weights)
    for pair in PAIRS:
        bands = ccl_spectra[pair][: len(every) - 2] @ weights[2:]
        content.add_ell_cl(kind, *pair, centres, bands, window=window)
        content.add_ell_cl("galaxy_shear_cl_bb", *pair, centres, 1e-3 * bands, window=window)
    return content


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name"), [("galaxy_shear_cl_ee", "a.fits"), ("cl_ee", "hdf5.sacc")]
)
def test_sacc_band_windows_against_pyccl(ccl_spectra, kind, name):
    if "hdf5" in name:
        pytest.importorskip("h5py", reason="needs h5py")
    content = harmonic(ccl_spectra, kind)
    found = likelihood(saved(content, name))
    np.testing.assert_array_equal(found.data, content.get_mean(kind))
    np.testing.assert_allclose(found.prediction(), found.data, rtol=4e-3)
    np.testing.assert_allclose(np.diag(found.covariance), (0.01 * found.data) ** 2)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "power"), [("TopHatWindow", 0), ("LogTopHatWindow", -1), ("", 1)])
def test_sacc_wide_bands_against_pyccl(ccl_spectra, kind, power):
    sacc, content = sacc_with_clustering()
    for pair in PAIRS:
        for low, high in ((29.5, 99.5), (99.5, 999.5)):
            inside = (low < ELL) & (high > ELL)
            mean = np.average(ccl_spectra[pair][inside], weights=ELL[inside] ** power)
            limits = {"ell_min": low, "ell_max": high}
            tags = {"window": getattr(sacc, kind)(low, high)} if kind else limits
            content.add_data_point("galaxy_shear_cl_ee", pair, mean, ell=2 * low, **tags)
    found = likelihood(saved(content))
    np.testing.assert_allclose(found.prediction(), found.data, rtol=4e-3)
    with pytest.raises(LoggedError, match="Remove `theta_unit`"):
        likelihood("data.fits", theta_unit="deg")


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "arcmin"), [(None, 1), ("rad", 10800 / np.pi)])
def test_sacc_correlations_against_pyccl(ccl_spectra, unit, arcmin):
    sacc, content = sacc_with_clustering()
    theta, (unit_nodes, steps) = np.geomspace(8, 250, 4), np.polynomial.legendre.leggauss(4)
    inside, window = 30 + 10 * unit_nodes, sacc.TopHatWindow(20 / arcmin, 40 / arcmin)
    for pair in PAIRS:
        plus, minus = np.transpose([on_the_sphere(ccl_spectra[pair], t) for t in (*theta, *inside)])
        for kind, xi in (("galaxy_shear_xi_minus", minus), ("galaxy_shear_xi_plus", plus)):
            content.add_theta_xi(kind, *pair, theta / arcmin, xi[:4])
            mean = np.average(xi[4:], weights=steps * inside)
            content.add_data_point(kind, pair, mean, theta=28 / arcmin, window=window)
    found = likelihood(saved(content), theta_unit=unit, theta_edges="points")
    np.testing.assert_allclose(found.prediction(), found.data, rtol=5e-3)


def test_what_a_sacc_file_lacks(ccl_spectra):
    content = harmonic(ccl_spectra)
    content.save_fits("bare.fits")
    with pytest.raises(LoggedError, match=r"bare\.fits has no covariance"):
        likelihood("bare.fits")
    with pytest.raises(LoggedError, match="adds up to 30"):
        likelihood(saved(harmonic(ccl_spectra, scale=30)))
    with pytest.raises(LoggedError, match="has 0 shear points"):
        likelihood(saved(sacc_with_clustering()[1]))
    content.add_tracer("Misc", "plain")
    content.covariance = None
    content.add_data_point("galaxy_shear_cl_ee", ("plain", "far"), 1e-9, ell=100)
    with pytest.raises(LoggedError, match=r"plain.*Rename them"):
        likelihood(saved(content))


@pytest.fixture(scope="module")
def survey():
    return simulate(
        {"nz": {"edges": [0.1, 0.6, 1.2]}, "bands": 5, "theta": [0.5, 30]},
        emulated(),
        values={"shear_A_IA": A_IA},
    )


def twopoint(survey, unit="arcmin", arcmin=1, half=(30 / 0.5) ** 0.1):
    """A 3×2pt file of `survey` with its points shuffled, and the order that they are then in.

    Each bin reaches a factor `half` to either side of its centre. With None it has no edges.
    """
    points = survey.points
    order = np.random.default_rng(0).permutation(len(points))
    parts = [order[points.statistic[order] == name] for name in ("xi_minus", "xi_plus")]
    tables = []
    for name, quantities, rows in (
        ("gammat", ("GPR", "G+R"), order[:3]),
        ("xim", ("G-R", "G-R"), parts[0]),
        ("xip", ("G+R", "G+R"), parts[1]),
    ):
        columns = [
            fits.Column(n, "K", array=points[f][rows])
            for n, f in (("BIN1", "bin2"), ("BIN2", "bin1"))
        ]
        columns += [fits.Column("VALUE", "D", array=survey.data[rows])]
        edges = [("ANGLEMIN", 1 / half), ("ANGLEMAX", half)] if half else []
        for column, factor in [("ANG", 1), *edges]:
            columns += [fits.Column(column, "D", unit, array=factor * points.scale[rows] / arcmin)]
        tables += [fits.BinTableHDU.from_columns(columns, name=name)]
        tables[-1].header.update(
            {"2PTDATA": True, "QUANT1": quantities[0], "QUANT2": quantities[1]}
        )
        tables[-1].header.update(KERNEL_1="nz_source", KERNEL_2="nz_source")
    order, covariance = np.concatenate(parts), np.eye(3 + len(points))
    covariance[3:, 3:] = survey.covariance[np.ix_(order, order)]
    matrix = fits.ImageHDU(covariance, name="COVMAT")
    matrix.header.update(COVDATA=True, NAME_0="gammat", NAME_1="xim", NAME_2="xip")
    matrix.header.update(STRT_0=0, STRT_1=3, STRT_2=3 + len(parts[0]))
    nz = [fits.Column("Z_MID", "D", array=survey.sources.z)]
    nz += [fits.Column(f"BIN{i}", "D", array=n) for i, n in enumerate(survey.sources.density, 1)]
    nz = fits.BinTableHDU.from_columns(nz, name="nz_source")
    return fits.HDUList([fits.PrimaryHDU(), matrix, *tables, nz]), order


@pytest.mark.parametrize(
    ("unit", "arcmin"), [("arcmin", 1), ("deg", 60), ("Radians", 10800 / np.pi)]
)
def test_a_twopoint_file_keeps_its_order_and_unit(survey, unit, arcmin):
    content, order = twopoint(survey, unit, arcmin)
    content.writeto("data.fits")
    found = likelihood("data.fits")
    np.testing.assert_array_equal(found.data, survey.data[order])
    # The simulation's sky is flat, and a file's is curved.
    assert mismatch(found.prediction() - found.data, found.covariance) < 0.003


def test_cuts_priors_and_hartlap(survey):
    twopoint(survey)[0].writeto("data.fits")
    options = {"theta_plus": {"2-1": False, "1-1": [1, 30]}, "theta_minus": [3, 30]}
    plain = likelihood("data.fits", **options)
    assert len(plain.data) == (4 + 0 + 5) + 3 * 3
    found = likelihood(
        "data.fits", **options, hartlap=40, m_mean=[0.1, 0], dz_sigma=[0, 0.01], dz_mean=[0, 0.02]
    )
    np.testing.assert_allclose(found.covariance, plain.covariance * 39 / (40 - 18 - 2))
    points = found.model.survey.points
    calibration = 1.1 ** np.sum([points.bin1 == 1, points.bin2 == 1], axis=0)
    np.testing.assert_allclose(found.prediction(shear_dz2=0), calibration * plain.prediction())
    prior = found.provider.model.prior.pdf[0]
    assert (prior.mean(), prior.std()) == (0.02, 0.01)
    with pytest.raises(LoggedError, match="20 simulations cannot be inverted for 18 points"):
        likelihood("data.fits", **options, hartlap=20)
    with pytest.raises(LoggedError, match="such as 1-2"):
        likelihood("data.fits", theta_plus={12: False})
    with pytest.raises(LoggedError, match="`ell` cuts nothing"):
        likelihood("data.fits", ell=[10, 100])


def in_unit(unit):
    return lambda content: [
        content[n].columns.change_unit(c, unit)
        for n in ("xip", "xim")
        for c in ("ANG", "ANGLEMIN", "ANGLEMAX")
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (in_unit("rad"), "Check the unit"),
        (in_unit("parsec"), "angles in parsec"),
        (in_unit(""), "angles in no unit"),
        (lambda c: c.pop(c.index_of("nz_source")), r"no n\(z\)"),
        (lambda c: c.pop(1), "no covariance"),
        (lambda c: c["xip"].data["VALUE"].put(2, np.nan), "NaN"),
        (lambda c: c["xip"].data["BIN1"].put(2, 3), "for bins 1 to 2 only"),
        (lambda c: c["nz_source"].data["BIN1"].put(2, np.nan), "not finite"),
        (lambda c: setattr(c[1], "data", np.linalg.inv(c[1].data)), "not its inverse"),
        (lambda c: c[1].data.put(-1, np.nan), "not finite"),
        (lambda c: c[1].data.put(-1, -1e-9), "not positive definite"),
        (lambda c: c[1].data.put(-2, 1e-9), "not symmetric"),
        (lambda c: setattr(c[1], "data", c[1].data[:-1, :-1]), "has 15 points.*14 rows"),
        (lambda c: [c[n].data["VALUE"].__imul__(40) for n in ("xip", "xim")], "times that of"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(survey, spoil, message):
    content = twopoint(survey)[0]
    spoil(content)
    content.writeto("mine.fits")
    with pytest.raises(LoggedError, match=message) as error:
        likelihood("mine.fits")
    assert "mine.fits" in str(error.value)


@pytest.mark.filterwarnings("ignore:File may have been truncated")
def test_files_that_are_missing_cut_short_or_not_fits(survey):
    twopoint(survey)[0].writeto("whole.fits")
    Path("short.fits").write_bytes(Path("whole.fits").read_bytes()[:-9000])
    Path("text.fits").write_text("theta xi")
    for name, message in {"none": "is missing", "short": "damaged", "text": "damaged"}.items():
        with pytest.raises(LoggedError, match=rf"{name}\.fits .*{message}"):
            likelihood(f"{name}.fits")


@pytest.mark.slow
def test_cfhtlens_against_pyccl(cfhtlens):
    with fits.open(cfhtlens) as content:
        nz = content["NZ_SAMPLE"].data
        fine = np.arange(0.025, 3.5, 0.005)
        bins = {i: np.interp(fine, nz["Z_MID"], nz[f"BIN{i}"]) for i in range(1, 7)}
        rows = [
            (*row, sign)
            for sign, name in enumerate(("xi_plus", "xi_minus"))
            for row in content[name].data.tolist()
        ]
    spectra = pyccl_spectra(fine, bins, {row[:2] for row in rows})
    expected = [on_the_sphere(spectra[i, j], theta)[sign] for i, j, _, _, theta, sign in rows]
    found = likelihood(cfhtlens, theta_edges="points")
    np.testing.assert_array_equal(found.data, [row[3] for row in rows])
    assert mismatch(found.prediction() - expected, found.covariance) < 0.01


def test_the_same_file_twice(cfhtlens):
    shear = {"class": "kids_emu_likelihoods.CosmicShear", "file": str(cfhtlens)}
    shear["theta_edges"] = [1, 50]
    with pytest.raises(LoggedError, match="measure the same galaxies"):
        model({"Emulator": HMCODE}, {"a": shear, "b": shear | {"prefix": "b"}}, PLANCK)


def test_band_powers_under_another_name_are_not_taken_for_plain_spectra(kids1000_data):
    (file,) = kids1000_data.glob("fits*/bp_*")
    with fits.open(file) as extensions:
        extensions["PeeE"].name = extensions["COVMAT"].header["NAME_1"] = "shear_cl"
        extensions.writeto("renamed.fits")
    with pytest.raises(LoggedError, match="no factor such as"):
        likelihood("renamed.fits")


def sacc_of(survey, names, added, tracer="NZ"):
    """`survey` with no bands, and with the tracers `names` added in the order `added`."""
    content = pytest.importorskip("sacc", reason="needs sacc").Sacc()
    for i in added:
        nz = (survey.sources.z, survey.sources.density[i]) if tracer == "NZ" else ()
        content.add_tracer(tracer, names[i], *nz)
    for point, value in zip(survey.points, survey.data, strict=True):
        kind = "cl_ee" if point.statistic == "C_ell" else point.statistic
        scale = {"ell" if kind == "cl_ee" else "theta": point.scale}
        pair = names[point.bin1 - 1], names[point.bin2 - 1]
        content.add_data_point(f"galaxy_shear_{kind}", pair, value, **scale)
    return content


@pytest.mark.parametrize("file", ["a.fits", "a.hdf5"])
@pytest.mark.parametrize("names", [[f"source_{i}" for i in range(1, 11)], list("kjihgfedcb")])
def test_sacc_tracers_are_numbered_alike_in_both_formats(names, file):
    pytest.importorskip("h5py", reason="needs h5py")
    nz = {"shape": "gaussian", "means": np.linspace(0.4, 1.3, 10).tolist()}
    m = np.linspace(-0.1, 0.1, 10).tolist()
    description = {"nz": nz, "statistic": "cl", "ell": [200, 800], "bands": 2}
    survey = simulate(description, emulated(), m=m)
    saved(sacc_of(survey, names, np.random.default_rng(0).permutation(10)), file)
    found = likelihood(file, {"shear_A_IA": 0}, m_mean=m, ell_edges=[200, 800])
    np.testing.assert_allclose(found.prediction(), survey.data, rtol=2e-3)
    with pytest.raises(LoggedError, match="Add `ell_edges`"):
        likelihood(file)


def nz_table(sources):
    np.savetxt("nz.txt", np.c_[sources.z, sources.density.T])
    return {"nz_file": "nz.txt", "nz_column": "centres"}


@pytest.mark.slow
def test_a_table_serves_sacc_tracers_with_no_nz(survey):
    saved(sacc_of(survey, ["src0", "src1"], [1, 0], "Misc"))
    with pytest.raises(LoggedError, match=r"no n\(z\).*`nz_file`"):
        likelihood("data.fits")
    found = likelihood("data.fits", theta_edges=[0.5, 30], **nz_table(survey.sources))
    assert mismatch(found.prediction() - survey.data, survey.covariance) < 0.003


@pytest.mark.slow
@pytest.mark.parametrize("file", ["a.fits", "a.hdf5"])
@pytest.mark.parametrize(
    ("names", "means", "tracer"),
    [
        ("z_0p25 z_0p5 z_1p0", [0.4, 0.7, 1], "NZ"),
        ("z04 z075 z10", [0.4, 0.7, 1], "NZ"),
        ("low1 mid1 high1", [0.4, 0.7, 1], "NZ"),
        ("DESY3_8 DESY3_9 DESY3_10", [0.7, 0.4, 1], "NZ"),
        ("des_0 des_1 kids_0 kids_1", [0.5, 1, 0.4, 0.7], "NZ"),
        ("src1 src3 src4", [0.4, 0.7, 1], "Misc"),
        ("z0.35 z0.7 z1", [0.4, 0.7, 1], "Misc"),
    ],
)
def test_options_reach_the_tracers_that_they_are_meant_for(names, means, tracer, file):
    pytest.importorskip("h5py", reason="needs h5py")
    m, nz = np.linspace(0.2, -0.2, len(means)).tolist(), {"shape": "gaussian", "means": means}
    survey = simulate({"nz": nz, "statistic": "cl", "ell": [200, 800], "bands": 2}, emulated(), m=m)
    saved(sacc_of(survey, names.split(), reversed(range(len(m))), tracer), file)
    table = nz_table(survey.sources) if tracer == "Misc" else {}
    found = likelihood(file, {"shear_A_IA": 0}, m_mean=m, ell_edges=[200, 800], **table)
    np.testing.assert_allclose(found.prediction(), survey.data, rtol=2e-3)


@pytest.mark.parametrize("names", ["z075 z10", "z_0p25 z_0p5", "low1 high1", "z02 z1"])
def test_tracers_with_no_nz_and_no_clear_order_are_refused(survey, names):
    saved(sacc_of(survey, names.split(), [0, 1], "Misc"))
    with pytest.raises(LoggedError, match=r"data\.fits has .*Rename them"):
        likelihood("data.fits", theta_edges=[0.5, 30], **nz_table(survey.sources))


def test_twopoint_columns_of_nz_are_taken_by_number(survey):
    content, order = twopoint(survey)
    columns = list(content["nz_source"].columns)[::-1]
    content["nz_source"] = fits.BinTableHDU.from_columns(columns, name="nz_source")
    content.writeto("data.fits")
    found = likelihood("data.fits")
    assert mismatch(found.prediction() - survey.data[order], found.covariance) < 0.003


def test_a_twopoint_file_with_no_covdata_and_its_nz_elsewhere(survey):
    content = twopoint(survey)[0]
    content.writeto("plain.fits")
    expected = likelihood("plain.fits").prediction()
    del content["COVMAT"].header["COVDATA"]
    content["nz_source"].name = "nz_mine"
    content.writeto("renamed.fits")
    content[:-1].writeto("none.fits")
    with pytest.raises(LoggedError, match="Set `nz_extension` to one of NZ_MINE"):
        likelihood("renamed.fits")
    with pytest.raises(LoggedError, match="`nz_extension: nz_yours` is not one of NZ_MINE"):
        likelihood("renamed.fits", nz_extension="nz_yours")
    named = likelihood("renamed.fits", nz_extension="nz_mine", dz_mean=[0, 0])
    tabulated = likelihood("none.fits", dz_mean=[0, 0], **nz_table(survey.sources))
    for found in (named, tabulated):
        np.testing.assert_allclose(found.prediction(), expected, rtol=1e-9)


def test_edges_are_asked_for_where_they_matter(survey):
    twopoint(survey, half=None)[0].writeto("data.fits")
    with pytest.raises(LoggedError, match="Add `theta_edges`"):
        likelihood("data.fits")
    for edges in ([0.5, 30], np.geomspace(0.5, 30, 6).tolist()):
        found = likelihood("data.fits", theta_edges=edges)
        assert mismatch(found.prediction() - found.data, found.covariance) < 0.003
    found = likelihood("data.fits", theta_edges="points")
    assert mismatch(found.prediction() - found.data, found.covariance) > 0.1
    # These few noisy points do not feel them.
    found = likelihood("data.fits", bins=[1], theta_plus=False, theta_minus=[0.5, 2])
    assert mismatch(found.prediction() - found.data, found.covariance) < 0.01


@pytest.mark.parametrize(
    ("half", "options", "message"),
    [
        (None, {"theta_edges": [0.5, 3, 30]}, "no band of its own"),
        (None, {"theta_edges": [0.5 / 60, 0.5]}, "no band of its own"),
        (None, {"theta_edges": "centres"}, "not one of points"),
        (None, {"ell_edges": [10, 100]}, "`ell_edges` has no effect"),
        (1.5, {"theta_edges": [0.5, 30]}, "`theta_edges` has no effect"),
    ],
)
def test_edges_that_do_not_suit_the_file(survey, half, options, message):
    twopoint(survey, half=half)[0].writeto("data.fits")
    with pytest.raises(LoggedError, match=message):
        likelihood("data.fits", **options)


def test_bins_are_found_around_measured_mean_angles():
    description = {"nz": {"edges": [0.1, 0.6, 1.2]}, "bands": 10, "theta": [2, 60], "area": 1000}
    survey, edges = (
        simulate(description, emulated(), values={"shear_A_IA": A_IA}),
        np.geomspace(2, 60, 11),
    )
    means = 2 / 3 * np.diff(edges**3) / np.diff(edges**2)
    survey.points.scale = np.tile(means, 6) * np.random.default_rng(0).normal(1, 1e-4, 60)
    twopoint(survey, half=None)[0].writeto("data.fits")
    found, single = likelihood("data.fits"), likelihood("data.fits", theta_edges="points")
    assert mismatch(found.prediction() - found.data, found.covariance) < 0.005
    assert mismatch(single.prediction() - found.data, found.covariance) > 0.01


def test_kids1000s_file_gives_the_amplitude_of_its_own_likelihood(kids1000_data):
    (file,) = kids1000_data.glob("fits*/xipm_*")
    with pytest.raises(LoggedError, match="Add `theta_edges`"):
        likelihood(file)
    fixed = {"k1000_A_IA": A_IA, "k1000_dc": 0} | {f"k1000_uz{i}": 0 for i in range(1, 6)}
    run = model({"Emulator": HMCODE}, {"KiDS1000Xi": {}}, PLANCK | fixed)
    run.logposterior([])
    signal = only(run.likelihood).prediction()
    found = likelihood(file, theta_edges=[0.5, 300], theta_minus=[4, 300])
    weights = np.linalg.solve(found.covariance, signal)
    assert abs(weights @ (found.prediction() - signal)) < 0.1 * np.sqrt(weights @ signal)


def test_hsc_and_des_as_published(cfhtlens):
    four = Sources(Z, np.exp(-0.5 * ((Z - np.c_[[0.45, 0.75, 1.1, 1.4]]) / 0.2) ** 2))
    hsc = likelihood(cfhtlens.with_name("hsc_y3_real.fits"), **nz_table(four))
    (file,) = survey_folder("des_y3_kids1000").glob("*.fits")
    des = likelihood(file, {"ln_A_s_1e10": 2.85, "shear_A_IA": 0.4}, nz_extension="nz_source_des")
    assert (len(hsc.data), len(des.data)) == (230, 400)
    assert mismatch(des.prediction() - des.data, des.covariance) < 1.2 * 400


@pytest.mark.parametrize(
    ("theta", "factor", "names"),
    [
        ([4, 300], 1 / 60, ["xim"]),
        ([4, 300], 1 / 60, ["xip", "xim"]),
        ([0.5, 25], 60, ["xip", "xim"]),
        ([0.5, 25], 60, ["xip"]),
    ],
)
@pytest.mark.parametrize("format", ["2point", "SACC"])
def test_angles_in_another_unit(theta, factor, names, format):
    description = {"nz": {"edges": [0.1, 0.6, 1.2]}, "bands": 6, "theta": theta, "seed": 1}
    survey = simulate(description | {"area": 800}, emulated(), values={"shear_A_IA": A_IA})
    wrong = [{"xip": "xi_plus", "xim": "xi_minus"}[name] for name in names]
    survey.points.scale[np.isin(survey.points.statistic, wrong)] *= factor
    if format == "SACC":
        content = sacc_of(survey, ["bin1", "bin2"], [0, 1])
        content.add_covariance(survey.covariance)
        content.save_fits("data.fits")
    else:
        twopoint(survey, half=None)[0].writeto("data.fits")
    way = "larger" if factor < 1 else "smaller"
    with pytest.raises(LoggedError, match=f"in another unit.*60 times {way}"):
        likelihood("data.fits", theta_edges="points")


@pytest.mark.slow
@settings(max_examples=12)
@given(
    S8=st.floats(0.5, 1.15),
    omega_cdm=st.floats(0.05, 0.35),
    alignments=st.floats(-6, 6),
    area=st.sampled_from([10, 300, 20000]),
    lowest=st.sampled_from([0.5, 4, 60]),
    means=st.sampled_from([[0.15, 0.3], [0.5, 1.2]]),
)
def test_unusual_data_are_not_taken_for_a_wrong_unit(
    tmp_path_factory, S8, omega_cdm, alignments, area, lowest, means
):
    description = {"nz": {"shape": "gaussian", "means": means}, "area": area, "density": 30}
    description |= {"theta": [lowest, 4 * lowest], "bands": 2, "seed": 0}
    cosmology = fiducial({"S8": S8, "omega_cdm": omega_cdm})[0]
    survey = simulate(description, cosmology, values={"shear_A_IA": alignments})
    file = tmp_path_factory.mktemp("unusual") / "data.fits"
    content, order = twopoint(survey, half=2**0.5)
    content.writeto(file)
    np.testing.assert_array_equal(likelihood(file).data, survey.data[order])


@pytest.mark.parametrize(("ridge", "precision"), [(1e-14, "f8"), (1e-11, "f8"), (3e-7, "f4")])
def test_a_covariance_that_is_singular_but_for_rounding(survey, ridge, precision):
    content = twopoint(survey)[0]
    root = np.random.default_rng(0).normal(size=(33, 28))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    sigma = np.sqrt(np.diag(content[1].data))
    singular = (root @ root.T + ridge * np.eye(33)) * np.outer(sigma, sigma)
    content[1].data = singular.astype(precision)
    content.writeto("mine.fits")
    with pytest.raises(LoggedError, match=r"mine\.fits is singular but for rounding"):
        likelihood("mine.fits")
    assert len(likelihood("mine.fits", theta_minus=False).data) == 15
