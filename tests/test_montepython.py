"""MontePython. Runs need a checkout, named by KIDS_EMU_MONTEPYTHON, which is left as it is."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import model
from scipy.stats import norm

from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.fisher import fisher
from kids_emu_likelihoods.montepython import install

MAIN = "from kids_emu_likelihoods.cli import main; main()"
EXAMPLES = sorted(Path(sys.modules[install.__module__].__file__).parent.glob("*.param"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    if not (source := os.environ.get("KIDS_EMU_MONTEPYTHON")):
        pytest.skip("needs MontePython: set KIDS_EMU_MONTEPYTHON to a checkout")
    root = tmp_path_factory.mktemp("montepython")
    shutil.copytree(Path(source, "montepython"), root / "montepython")
    shutil.copy(Path(source, "VERSION"), root)
    (root / "data").symlink_to(Path(source, "data").resolve())
    install(root, force=True)
    return root


def example(checkout, name):
    return (checkout / "input" / f"kids_emu_{name}.param").read_text()


def montepython(checkout, text, *arguments, before="pass"):
    Path("run.param").write_text(text)
    shutil.rmtree("out", ignore_errors=True)
    command = ["montepython", checkout, "run", "-p", "run.param", "-o", "out", *arguments]
    done = subprocess.run(
        [sys.executable, "-c", f"{before}; {MAIN}", *command], capture_output=True, text=True
    )
    return done.stdout + done.stderr


def chi2(checkout, text, **options):
    """Each likelihood's, at the starting point."""
    output = montepython(checkout, text, "-f", "0", "-N", "1", "--display-each-chi2", **options)
    found = re.findall(r"-> for +(\S+) .*chi2eff= *(\S+)", output)
    assert found, output
    return {name: float(value) for name, value in found}


def add_likelihood(checkout, name, code):
    (folder := checkout / "montepython" / "likelihoods" / name).mkdir(exist_ok=True)
    (folder / "__init__.py").write_text(code)
    (folder / f"{name}.data").write_text(f"{name}.unused = 1")


def starting_point(text):
    entries = re.findall(r"parameters\['(.*)'\] = \[(.*?),.*, (\S+), '(?:cosmo|nuisance)'\]", text)
    return {name: float(start) * float(scale) for name, start, scale in entries}


def test_installing_overwrites_nothing_unasked():
    with pytest.raises(SystemExit, match=r"not a MontePython checkout.*MontePython\.py"):
        main(["montepython", "."])
    Path("montepython/likelihoods").mkdir(parents=True)
    Path("montepython/MontePython.py").touch()
    Path("VERSION").touch()
    edited = Path("montepython/likelihoods/kids_emu_KV450/kids_emu_KV450.data")
    assert edited in install(".")
    edited.write_text("mine")
    assert install(".") == []
    assert edited.read_text() == "mine"
    assert install(".", force=True) == [edited]

    header = Path("kids_emu_installed_classy/include/common.h")
    header.write_text('#define _VERSION_ "installed"\n')  # as version 0.2.0 left it
    assert install(".") == [header]


@pytest.mark.slow
@pytest.mark.parametrize("name", [f.stem for f in EXAMPLES if f.stem != "jla_binned"])
def test_each_example_has_cobayas_chi2(checkout, kv450_data, kids450_data, kids1000_data, name):
    text = example(checkout, name)
    found = chi2(checkout, text)
    theory = {"Emulator": {"physics": re.search(r"'physics': '(\w+)'", text)[1]}}
    run = model(theory, {one.removeprefix("kids_emu_"): {} for one in found}, starting_point(text))
    assert list(found.values()) == pytest.approx(-2 * run.logposterior([]).loglikes, abs=1e-6)


@pytest.mark.slow
def test_options_priors_and_class(checkout, kv450_data, classy):
    text = example(checkout, "kv450").replace("[0, -0.195", "[0.078, -0.195")
    text = text.replace("'Emulator'", "'CLASS'", 1) + "kids_emu_KV450.nz = 'CCfit'\n"
    run = model(
        {"CLASS": {"physics": "hmcode2016"}}, {"KV450": {"nz": "CCfit"}}, starting_point(text)
    )
    expected = -2 * run.logposterior([]).loglike
    assert chi2(checkout, text)["kids_emu_KV450"] == pytest.approx(expected + 2**2, abs=1e-6)
    without = chi2(checkout, text + "kids_emu_KV450.priors = False\n")
    assert without["kids_emu_KV450"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_montepythons_own_likelihoods_run_beside_ours(checkout, kv450_data, classy):
    text = example(checkout, "kv450").replace("KV450']", "KV450', 'hst', 'bao_boss_dr12']")
    emulated, exact = (
        chi2(checkout, text.replace("'Emulator'", t, 1)) for t in ("'Emulator'", "'CLASS'")
    )
    assert len(exact) == 3
    assert emulated == pytest.approx(exact, rel=2e-3)


CMB = """from montepython.likelihood_class import Likelihood

class cmb(Likelihood):
    def __init__(self, path, data, command_line):
        super().__init__(path, data, command_line)
        needs = {"output": "tCl lCl pCl", "lensing": "yes", "l_max_scalars": 900}
        self.need_cosmo_arguments(data, needs)

    def loglkl(self, cosmo, data):
        return -self.get_cl(cosmo)["tt"][800:].sum() / 2
"""


@pytest.mark.slow
def test_a_cmb_analysis_is_left_as_it_was(checkout, classy):
    add_likelihood(checkout, "cmb", CMB)
    text = """data.experiments = ['cmb', 'kids_emu_JLABinned']
data.parameters['100*theta_s'] = [1.042, None, None, 0.001, 1, 'cosmo']
data.parameters['ln10^{10}A_s'] = [3.04, None, None, 0.01, 1, 'cosmo']
data.parameters['100*theta_star'] = [0, None, None, 0, 1, 'derived']
data.parameters['z_reio'] = [0, None, None, 0, 1, 'derived']
"""
    stock = classy.Class()
    stock.set({"output": "tCl lCl pCl", "lensing": "yes", "l_max_scalars": 900})
    stock.set({"100*theta_s": 1.042, "ln_A_s_1e10": 3.04})
    stock.compute()
    expected = (1e6 * stock.T_cmb()) ** 2 * stock.lensed_cl()["tt"][800:].sum()
    assert chi2(checkout, text)["cmb"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
def test_it_reads_the_covmat_of_fisher(checkout, kv450_data):
    main(["init", "kv450"])
    forecast = fisher("kv450.yaml", output="mine")
    output = montepython(checkout, example(checkout, "kv450"), "-c", "mine.covmat", "-N", "20")
    assert "20 steps done" in output
    variance = np.diag(forecast.proposal)[forecast.names.index("ln_A_s_1e10")]
    first = re.search(r"\[\[ *(\S+)", output[output.rindex("ln10^{10}A_s'") :])[1]
    assert float(first) == pytest.approx(variance, rel=0.01)


@pytest.mark.slow
def test_a_chain_without_classy_has_the_right_posterior(checkout):
    hide = "import sys; sys.modules['classy'] = None"
    output = montepython(checkout, example(checkout, "jla_binned"), "-N", "20000", before=hide)
    assert "steps done" in output, output
    rows = np.loadtxt(next(Path("out").glob("*__1.txt")))
    np.testing.assert_allclose(rows[:, 4], rows[:, 2] + 0.001, atol=1e-6)
    # Cobaya's chain of jla_binned.yaml has w = -0.85 ± 0.21.
    assert np.average(rows[:, 3], weights=rows[:, 0]) == pytest.approx(-0.85, abs=0.07)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.64, 0.82", "0.4, 0.82", "The prior reaches h = 0.4"),
        ("0.64, 0.82", "None, None", "The prior reaches h"),
        ("data.parameters['kv450_dz5']", "x", "needs kv450_dz5"),
        ("'Emulator'", "'camb'", "`theory: camb` is not one of"),
        ("data.N", "data.cosmo_arguments['N_ur'] = 4\ndata.N", "has N_ur = 2.0328"),
        ("data.N", "kids_emu_KV450.nzz = 1\ndata.N", "nzz"),
        ("data.N", "kids_emu_kv450.nz = 'CCfit'\ndata.N", "sets kids_emu_kv450, which is none"),
        ("data.N", "kids_emu_KV450.priors = 'False'\ndata.N", "without quotes"),
        ("data.N", "KV450.nz = 'CCfit'\ndata.N", "Write kids_emu_KV450"),
        ("data.N", "data.parameters['eta_IA'] = [2, 0, 5, 0, 1, 'nuisance']\ndata.N", "prefix"),
    ],
)
def test_bad_runs_are_refused(checkout, kv450_data, old, new, message):
    output = montepython(checkout, example(checkout, "kv450").replace(old, new, 1))
    assert message in output
    assert "Traceback" not in output
    assert not Path("out/log.param").exists()  # it would be read in place of a corrected file


@pytest.mark.slow
def test_a_refusal_ends_every_mpi_rank(checkout, mpiexec, capfd):
    Path("run.param").write_text(example(checkout, "jla_binned").replace("'Emulator'", "'camb'", 1))
    script = [checkout / "montepython/MontePython.py", "run", "--conf", checkout / "kids_emu.conf"]
    with pytest.raises(subprocess.CalledProcessError) as failure:
        mpiexec("timeout", "100", sys.executable, *script, "-p", "run.param", "-o", "out")
    assert failure.value.returncode == 1
    assert "`theory: camb` is not one of" in capfd.readouterr().err


BBN_LINE = "data.cosmo_arguments['sBBN file'] = data.path['cosmo']+'{}/bbn/sBBN.dat'\n"
HELIUM = """from montepython.likelihood_class import Likelihood

class helium(Likelihood):
    def loglkl(self, cosmo, data):
        return -sum(cosmo.get_current_derived_parameters(["YHe", "k_eq"]).values()) / 2
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "folder"),
    [(["kids_emu_JLABinned"], "/external"), (["kids_emu_JLABinned"], ""), ([], "")],
)
def test_the_stock_bbn_line_and_any_derived_parameter(checkout, classy, ours, folder):
    add_likelihood(checkout, "helium", HELIUM)
    text = f"data.experiments = {['helium', *ours]}\n" + BBN_LINE.format(folder)
    text += "data.parameters['omega_b'] = [2.3, None, None, 0.01, 0.01, 'cosmo']\n"
    stock = classy.Class()
    stock.set({"omega_b": 0.023, "sBBN file": "/external/bbn/sBBN.dat"})
    expected = sum(stock.get_current_derived_parameters(["YHe", "k_eq"]).values())
    assert chi2(checkout, text)["helium"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
def test_s8_and_omega_m_count_the_neutrinos_of_the_physics(checkout, kids1000_data):
    text = example(checkout, "kids1000_cosebis").replace("'Omega_m'", "'omega_m'")
    text = text.replace("['S8'] = [0.76, 0.1, 1.3", "['Omega_m'] = [0.3, 0.2, 0.4")
    text = text.replace("['omega_cdm'] = [0.12, 0.051, 0.255", "['S_8'] = [0.76, 0.5, 1")
    text += BBN_LINE.format("/external")
    chi2(checkout, text)
    *_, omega_m, sigma8 = np.loadtxt(next(Path("out").glob("*__1.txt")), ndmin=2)[0]
    assert (omega_m, sigma8) == pytest.approx((0.3 * 0.73**2, 0.76), rel=1e-6)


@pytest.mark.slow
def test_a_likelihood_that_runs_class_itself_is_stopped(checkout, classy):
    add_likelihood(
        checkout, "rerun", HELIUM.replace("helium", "rerun").replace("return", "cosmo.empty();")
    )
    text = example(checkout, "jla_binned").replace("Binned']", "Binned', 'rerun']")
    assert "runs CLASS again" in montepython(checkout, text.replace("'Emulator'", "'CLASS'", 1))


# It stands in for PolyChord, and gives ln L along the last axis of the unit cube.
POLYCHORD = """import numpy as np

def run_polychord(loglike, dimensions, derived, settings, prior):
    cubes = [[0.15] * (dimensions - 1) + [x] for x in (np.arange(101) + 0.5) / 101]
    np.savetxt("loglikes.txt", [loglike(prior(cube))[0] for cube in cubes])
"""


def nested(checkout, text):
    (package := Path("pypolychord")).mkdir(exist_ok=True)
    (package / "__init__.py").write_text(POLYCHORD)
    (package / "settings.py").write_text("PolyChordSettings = lambda *_: type('Any', (), {})")
    output = montepython(checkout, text, "-m", "PC")
    assert Path("loglikes.txt").exists(), output
    return np.loadtxt("loglikes.txt")


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_the_examples_have_the_bounds_that_nested_samplers_need(file):
    for entry in re.findall(r"parameters\['.*'\] = (.*)", file.read_text()):
        start, low, high, *_, role = ast.literal_eval(entry)
        assert role == "derived" or (low < start < high and -1 not in (low, high))


@pytest.mark.slow
def test_gaussian_priors_are_normalised_for_the_evidence(checkout, kv450_data):
    text = example(checkout, "kv450")
    text = re.sub(r"(_(?:dc|Ac|dz[1-4])'\] = \[\S+, \S+, \S+,) \S+,", r"\1 0,", text)  # fixed
    ratio = nested(checkout, text) - nested(checkout, text + "kids_emu_KV450.priors = False\n")
    dz5 = 0.055 * (2 * (np.arange(101) + 0.5) / 101 - 1)
    np.testing.assert_allclose(np.exp(ratio) / 0.11, norm.pdf(dz5, scale=0.011), rtol=1e-5)
