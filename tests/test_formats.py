"""Files of every released format version still open, and give what they gave then."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import model, only, uniform

from kids_emu_likelihoods.analysis.validation import validate
from kids_emu_likelihoods.emulation.table import Table, held_out
from kids_emu_likelihoods.emulation.trained_files import load_emulator
from kids_emu_likelihoods.emulation.validation import emulated
from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.inference.compression.surrogate import SurrogateLikelihood
from kids_emu_likelihoods.plugin.theories.surrogates import stored_in
from kids_emu_likelihoods.sbi.learned import LearnedLikelihood
from kids_emu_likelihoods.support.files import load_archive

FOLDER = Path(__file__).with_name("formats")
SURVEY = {"nz": {"edges": [0.1, 0.6, 1.2]}, "bands": 3, "physics": "hmcode2016"}
SHEAR = {"CosmicShear": {"simulate": SURVEY}}
PARAMS = {"omega_cdm": uniform(0.1, 0.14), "S8": uniform(0.7, 0.82), "shear_A_IA": 0}


def test_table_version_1():
    table = Table.load(FOLDER / "version1.table.npz")
    assert (len(table.runs), table.class_version) == (16, "v3.4.5")
    assert table.runs[0].ln_boost[0, -1] == pytest.approx(4.51885, abs=1e-9)


def test_table_version_2():
    """It holds two of the runs of version 1, and the fingerprint of a build."""
    table, earlier = (Table.load(FOLDER / f"version{n}.table.npz") for n in (2, 1))
    assert (len(table.runs), table.build, earlier.build) == (2, "fba592319ba835f6", None)
    np.testing.assert_array_equal(table.runs[1].ln_linear, earlier.runs[1].ln_linear)


def test_emulator_version_1():
    file = FOLDER / "version1.npz"
    run = model({"Emulator": {"physics": str(file)}}, SHEAR, PARAMS | {"ln_A_s_1e10": None})
    result = run.logposterior([0.11, 0.8])
    # These are CLASS's own values.
    assert result.derived == pytest.approx([3.18809], abs=3e-5)
    assert result.loglike == pytest.approx(-4.028, abs=0.02)
    assert validate(file)["all"]["percent"]["nonlinear"][0] < 0.2


def test_surrogate_in_emulator_version_1():
    (surrogate,) = stored_in(FOLDER / "version1.npz").values()
    run = model({"Emulator": {"physics": str(FOLDER / "version1.npz")}}, SHEAR, PARAMS)
    in_use = SurrogateLikelihood(surrogate, only(run.likelihood).compressible(only(run.theory)))
    values = {"omega_cdm": 0.11, "S8": 0.8}
    chi2 = in_use.chi2(in_use.locate(values), values)
    assert chi2 == pytest.approx(-2 * run.logposterior(values).loglike, abs=0.05)


def test_emulator_version_2():
    """It has analytic growth. Its 80 runs on a coarse grid make it good to a few per cent."""
    emulator, (run,) = (
        load_emulator(FOLDER / "version2.npz"),
        held_out(FOLDER / "version2.npz")["core"].runs,
    )
    cosmology = emulated(emulator, run)
    assert cosmology.derived["ln_A_s_1e10"] == pytest.approx(run.derived["ln_A_s_1e10"], abs=0.01)
    assert cosmology.ln_power(emulator.grid, nonlinear=True)[1, -5] == pytest.approx(
        6.69801, abs=1e-4
    )


def test_a_later_version_or_another_kind_is_named(tmp_path):
    header = json.dumps({"kind": "table", "format_version": 99})
    np.savez(tmp_path / "new.npz", metadata=np.bytes_(header))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        load_archive(tmp_path / "new.npz", "table")
    with pytest.raises(InputError, match="is a kids-emu table file"):
        load_archive(FOLDER / "version1.table.npz", "emulator")


def test_likelihood_version_1():
    learned = LearnedLikelihood.load(FOLDER / "version1.likelihood.npz")
    summaries, point = learned.vectors @ learned.spectra, np.array([[0.8, 0.5]])
    found = {name: learned(summaries, point, name).item() for name in learned.densities}
    assert found == pytest.approx(
        {"mixture": -2.149558, "gaussian": -1.526542, "flows": -2.179592}, abs=1e-5
    )


def test_simulations_version_1():
    metadata, arrays = load_archive(FOLDER / "version1.simulations.npz", "simulations")
    assert metadata["params"] == ["S8", "sbi_A_IA"]
    assert (arrays["points"].shape, arrays["spectra"].shape) == ((100, 2), (100, 45))
