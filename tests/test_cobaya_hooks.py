"""What `plugin/hooks.py` assumes of Cobaya. A failure here means that Cobaya has changed."""

import inspect

import numpy as np
from cobaya import get_model
from cobaya.input import update_info
from cobaya.model import Model
from cobaya.post import post
from cobaya.theory import Theory
from helpers import model, only, uniform

from kids_emu_likelihoods.plugin import hooks


def test_the_private_names_that_are_used():
    arguments = list(inspect.signature(Model._assign_params).parameters)
    assert arguments == ["self", "info_likelihood", "info_theory", "dropped_theory_params"]
    code = inspect.unwrap(post).__code__
    assert {"info", "info_in", "out_combined", "orig_params"} <= {
        *code.co_varnames,
        *code.co_cellvars,
    }
    assert "info" in update_info.__code__.co_varnames
    run = model({"Emulator": {}}, {"JLABinned": {}, "h": "lambda h: 0"}, {"h": uniform(0.6, 0.8)})
    assert only(run.info()["theory"])["input_params"] == ["h"]
    assert run._unassigned_input == set()


def test_a_run_with_none_of_our_components_is_left_alone():
    class Any(Theory):
        def get_allow_agnostic(self):
            return True

    info = {"theory": {"any": Any}, "likelihood": {"named": "lambda h: 0"}}
    run = get_model(info | {"params": {"h": uniform(0, 1), "x": uniform(0, 1)}})
    assert only(run.theory).input_params == ["x"]


def test_the_order_of_functions_and_of_components():
    params = {
        "omega_b": "lambda h: h / 30",
        "h": "lambda x: 0.6 + x / 5",
        "x": uniform(0, 1),
    }
    params |= {"Omega_m": None, "twice": {"derived": "lambda Omega_m: 2 * Omega_m"}}
    run = model({"Emulator": {}}, {"JLABinned": {}, "other": "lambda x: -x"}, params)
    inputs, derived = hooks.parameter_functions(run)
    assert [(name, names) for name, (_, names) in inputs.items()] == [
        ("h", ["x"]),
        ("omega_b", ["h"]),
    ]
    assert derived["twice"][0](Omega_m=1) == 2

    supernovae, other = run.likelihood.values()
    assert hooks.last_params(other) == {}
    found = [hooks.loglike_of(run, [one], np.array([0.5])) for one in (supernovae, other)]
    assert hooks.last_params(other) == {"x": 0.5}
    assert found == list(run.logposterior([0.5], cached=False).loglikes)


def test_a_theory_can_stand_at_a_given_state():
    theory = only(model({"Emulator": {}}, {"JLABinned": {}}, {"h": uniform(0.6, 0.8)}).theory)
    with hooks.standing_at(theory, {"point": "here"}):
        assert theory.current_state["point"] == "here"
