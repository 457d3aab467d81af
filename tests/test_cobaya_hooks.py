"""What `cobaya_hooks` assumes of Cobaya. A failure here means that Cobaya has changed."""

import inspect

from cobaya import get_model
from cobaya.input import update_info
from cobaya.model import Model
from cobaya.post import post
from cobaya.theory import Theory
from helpers import model, only, uniform


def test_the_private_names_that_are_used():
    arguments = list(inspect.signature(Model._assign_params).parameters)
    assert arguments == ["self", "info_likelihood", "info_theory", "dropped_theory_params"]
    code = inspect.unwrap(post).__code__
    assert {"info", "info_in", "out_combined"} <= {*code.co_varnames, *code.co_cellvars}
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
