"""The shipped emulators, on the CLASS runs that were kept out of their training."""

import numpy as np
import pytest
from helpers import ROOT

from kids_emu_likelihoods.analysis.runs import read_yaml
from kids_emu_likelihoods.emulation import table, validation
from kids_emu_likelihoods.emulation.config import TrainingConfig
from kids_emu_likelihoods.emulation.trained_files import load_emulator, shipped

# In per cent: the median and 95th percentile of the rms error in non-linear P, and the
# largest error in linear P and in σ8.
TARGETS = {
    "hmcode2016": (0.05, 0.15, 0.02),
    "halofit": (0.05, 0.15, 0.02),
    "hmcode2020": (0.08, 0.3, 0.1),
}


@pytest.fixture(scope="module", params=list(shipped()))
def held_out(request):
    tables = table.held_out(shipped()[request.param])
    return load_emulator(request.param), {region: one.runs for region, one in tables.items()}


def test_the_file_belongs_to_its_config_and_table(held_out):
    emulator, runs = held_out
    name = emulator.physics.name
    config = TrainingConfig.parse(name, read_yaml(ROOT / "data" / f"{name}.yaml"))
    stored = table.Table.load(ROOT / "data" / f"{name}.table.npz")
    training = [
        p for region in config.sizes for p in config.points(region, "train") if stored.find(p)
    ]
    assert emulator.record["training_points"] == len(training)
    assert emulator.physics.extra_args == config.physics.extra_args == stored.extra_args
    assert all(stored.find(run.point) and run.point not in training for run in runs["core"])


def test_accuracy_where_lensing_posteriors_lie(held_out):
    emulator, runs = held_out
    central = [
        run
        for region in runs.values()
        for run in region
        if 0.5 < run.values["S8"] < 1.1 and 0.04 < run.values["omega_cdm"] < 0.35
    ]
    errors = validation.Errors.measure(emulator, central).summary()
    assert len(central) >= 70
    *nonlinear, linear = TARGETS[emulator.physics.name]
    assert np.less_equal(errors["nonlinear"][:2], nonlinear).all()
    assert max(errors["linear"][2], errors["sigma8"][2]) <= linear
    assert errors["rs_drag"][2] <= 0.01


def test_hmcode2020_at_w_of_minus_one():
    runs = table.held_out(shipped()["hmcode2020"])["posteriors"].runs
    errors = validation.Errors.measure(load_emulator("hmcode2020"), runs).summary()
    assert errors["nonlinear"][0] <= 0.05


def test_the_file_records_its_own_errors(held_out):
    emulator, runs = held_out
    for region, recorded in emulator.record["errors"].items():
        measured = validation.Errors.measure(emulator, runs[region]).summary()
        assert measured["nonlinear"] == pytest.approx(recorded["percent"]["nonlinear"], rel=0.1)


@pytest.mark.slow
def test_the_table_is_what_class_gives(held_out, classy):
    emulator, runs = held_out
    stored = runs["core"][0]
    fresh = table.run_class(
        stored.point, emulator.physics.extra_args, emulator.grid.z, emulator.grid.k
    )
    np.testing.assert_allclose(fresh.ln_linear, stored.ln_linear, atol=2e-4)
    np.testing.assert_allclose(fresh.ln_boost, stored.ln_boost, atol=5e-4)
