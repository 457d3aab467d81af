"""The time of `model.logposterior`, beside the peers. Run: python benchmarks/steps.py"""

from timing import example_info, example_model, nuisance_steps, report, seconds_each, valid_points  # isort: skip
import os
import sys
import tempfile
from pathlib import Path

import peers


def optional(label, measure, ours):
    try:
        report(label, measure(), ours)
    except ImportError as error:
        print(f"{label}: skipped, {error}")


def on_class(name, points):
    import classy  # noqa: F401

    model = example_model(name, "CLASS")
    return seconds_each(model.logposterior, points[:4], passes=1)


def both_steps(name, theory="Emulator", **options):
    model = example_model(name, theory, **options)
    points = valid_points(model, 1000)
    label = f"{name} on {theory}" + "".join(f", {key}: {value}" for key, value in options.items())
    seconds = seconds_each(model.logposterior, points)
    report(label, seconds)
    report("    nuisance only", seconds_each(model.logposterior, nuisance_steps(model, points)))
    return model


def supernovae():
    """JLA beside Cobaya's sn.jla, on the real table and V0 with five made-up matrices."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from cobaya import get_model
    from made_up_jla import make_up_jla

    with tempfile.TemporaryDirectory() as packages:
        make_up_jla(Path(os.environ["KIDS_EMU_DATA"], "jla_partial"), Path(packages))
        info = example_info("jla") | {"packages_path": packages}
        ours, theirs = get_model(info), get_model(info | {"likelihood": {"sn.jla": None}})
        compressed = get_model(example_info("jla", "MopedEmulator") | {"packages_path": packages})
    points = valid_points(ours, 1000)
    seconds = seconds_each(ours.logposterior, points)
    report("jla on Emulator", seconds)
    report("jla on MopedEmulator", seconds_each(compressed.logposterior, points))
    report(
        "Cobaya's sn.jla on Emulator", seconds_each(theirs.logposterior, points[:20], 3), seconds
    )


def empty_model(count):
    """Cobaya's own cost, around a theory and a likelihood that do nothing."""
    from cobaya import Likelihood, Theory, get_model

    class Nothing(Theory):
        def get_allow_agnostic(self):
            return True

        def get_nothing(self):
            return None

    class Flat(Likelihood):
        def get_requirements(self):
            return ["nothing"]

        def logp(self, **_):
            return 0

    params = {
        f"p{i}": {"prior": {"min": 0, "max": 1}, "ref": {"min": 0, "max": 1}} for i in range(count)
    }
    model = get_model({"theory": {"t": Nothing}, "likelihood": {"l": Flat}, "params": params})
    return seconds_each(model.logposterior, valid_points(model, 1000))


def beside_peers(model):
    """A step of `model`, which is KV-450's, and the same work or a part of it elsewhere."""
    points = valid_points(model, 1000)
    report("kv450 on Emulator", ours := seconds_each(model.logposterior, points))
    report("Cobaya around empty components", empty_model(model.prior.d()))
    (likelihood,), (theory,) = model.likelihood.values(), model.theory.values()
    optional("kv450 on CLASS", lambda: on_class("kv450", points), ours)
    optional(
        "pyccl, the projection alone",
        lambda: peers.pyccl_projection(likelihood.model.survey, theory.cosmology),
        ours,
    )
    optional("CosmoPower-JAX, P(k) alone", peers.cosmopower_jax, ours)


def main():
    beside_peers(both_steps("kv450"))
    both_steps("kv450", "MopedEmulator")
    both_steps("kv450_halofit")
    both_steps("kids450")
    both_steps("kids450", "MopedEmulator")
    both_steps("kids450", nz_average=100)
    for statistic in ("cosebis", "band_powers", "xi"):
        both_steps(f"kids1000_{statistic}")
        both_steps(f"kids1000_{statistic}", "MopedEmulator")
    supernovae()
    simulated = example_info("euclid_like")["likelihood"]["kids_emu_likelihoods.CosmicShear"][
        "simulate"
    ]
    for bands in (10, 100):
        for theory in ("Emulator", "MopedEmulator"):
            model = example_model("euclid_like", theory, simulate=simulated | {"bands": bands})
            seconds = seconds_each(model.logposterior, valid_points(model, 200), 3)
            report(f"euclid_like on {theory}, {55 * bands} points", seconds)


if __name__ == "__main__":
    main()
