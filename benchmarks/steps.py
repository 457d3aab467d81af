"""The time of `model.logposterior`, beside the peers. Run: python benchmarks/steps.py"""

from timing import example_model, nuisance_steps, report, seconds_each, valid_points  # isort: skip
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


def main():
    times = {}
    for name in ("quickstart", "kv450"):
        model = example_model(name)
        points = valid_points(model, 1000)
        times[name] = seconds_each(model.logposterior, points)
        report(f"{name}, every parameter changed", times[name])
        report(
            f"{name}, nuisance only",
            seconds_each(model.logposterior, nuisance_steps(model, points)),
        )

    ours = times["kv450"]
    (likelihood,), (theory,) = model.likelihood.values(), model.theory.values()
    optional("kv450 on CLASS", lambda: on_class("kv450", points), ours)
    optional(
        "pyccl, the projection alone",
        lambda: peers.pyccl_projection(likelihood.model.survey, theory.cosmology),
        ours,
    )
    optional("CosmoPower-JAX, P(k) alone", peers.cosmopower_jax, ours)


if __name__ == "__main__":
    main()
