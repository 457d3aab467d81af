"""Training the densities with flowjax. Each starts as the unit Gaussian, and stops early."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import paramax
from flowjax import bijections
from flowjax.distributions import StandardNormal, Transformed
from flowjax.train import fit_to_data
from flowjax.train.losses import MaximumLikelihoodLoss
from scipy.special import softmax

from ..arrays import Array
from .networks import Flows, Mixture, ln_mixture, mixture_outputs

LAYERS, WIDTH = 3, 24
# One of each, so that JAX compiles a step once for all the members.
OPTIMISER = optax.chain(optax.clip_by_global_norm(5), optax.adamw(1e-3, weight_decay=0.1))
LOSS = MaximumLikelihoodLoss()


def fit_flows(residuals: Array, params: Array, members: int, seed: int) -> Flows:
    """Train an ensemble of masked autoregressive flows on p(residuals | params).

    Each member is weighted by its likelihood for a validation sample that none was trained on.

    Parameters
    ----------
    residuals, params
        Standardised simulations, of shapes (simulations, summaries) and (simulations, parameters).
    members
        The number of flows.
    """
    shape = residuals.shape[1], params.shape[1]
    starts = [flow(key, *shape) for key in jax.random.split(jax.random.key(seed), members)]
    leaves, structure = jax.tree.flatten(starts[0])
    flows, losses = [], []
    for start in starts:
        own = [
            a if eqx.is_array(a) else b for a, b in zip(jax.tree.leaves(start), leaves, strict=True)
        ]
        trained, loss = _fit(jax.tree.unflatten(structure, own), LOSS, residuals, params, seed)
        flows.append(trained)
        losses.append(loss)
    return exported(flows, softmax(np.negative(losses)))


def flow(key: jax.Array, size: int, conditions: int) -> Transformed:
    """Build a masked autoregressive flow that begins as the identity.

    It is a density in `size` dimensions, given `conditions` parameters. `key` seeds its weights.
    """
    affine = eqx.tree_at(
        lambda a: a.scale, bijections.Affine(), paramax.Parameterize(jnp.exp, jnp.zeros(()))
    )
    steps = []
    for own in jax.random.split(key, LAYERS):
        layer = bijections.MaskedAutoregressive(
            own, transformer=affine, dim=size, cond_dim=conditions,
            nn_width=WIDTH, nn_depth=1, nn_activation=jnp.tanh,
        )  # fmt: skip
        layer = eqx.tree_at(
            lambda x: x.masked_autoregressive_mlp.layers[-1], layer, replace_fn=_zeroed
        )
        steps += [layer, bijections.Flip((size,))]  # type: ignore[call-arg]
    base = StandardNormal((size,))  # type: ignore[call-arg]
    return Transformed(base, bijections.Invert(bijections.Chain(steps)))


def exported(flows: list[Any], shares: Array) -> Flows:
    """Convert flowjax flows built by `flow` to plain arrays, with ensemble weights `shares`."""

    def weights(layer: Any) -> list[Any]:
        first, second = layer.masked_autoregressive_mlp.layers
        return [first.weight.T, first.bias[None], second.weight.T, second.bias[None]]

    each = [
        list(map(weights, paramax.unwrap(f).bijection.bijection.bijections[::2])) for f in flows
    ]
    by_kind = [
        [[member[layer][kind] for member in each] for layer in range(LAYERS)] for kind in range(4)
    ]
    return Flows(shares, [np.array(kind, float) for kind in by_kind])


def fit_mixture(residuals: Array, params: Array, components: int, seed: int) -> Mixture:
    """Train a mixture density network of `components` Gaussians on p(residuals | params).

    The arrays are as in `fit_flows`.
    """
    random, outputs = np.random.default_rng(seed), components * mixture_outputs(residuals.shape[1])
    start = [
        random.normal(0, params.shape[1] ** -0.5, (params.shape[1], WIDTH)),
        random.normal(0, 0.5, WIDTH),
        np.zeros((WIDTH, outputs)),
        random.normal(0, 0.1 * (components > 1), outputs),  # so that the components can part
    ]
    trained, _ = _fit(list(map(jnp.asarray, start)), _mixture_loss, residuals, params, seed)
    return Mixture([np.array(weights, float) for weights in trained])


def _mixture_loss(
    weights: list[Array], _static: object, residuals: Array, params: Array, key: jax.Array
) -> float:
    return -ln_mixture(weights, residuals, params).mean()


def _fit(
    start: Any, loss: Callable[..., object], residuals: Array, params: Array, seed: int
) -> tuple[Any, float]:
    trained, losses = fit_to_data(
        jax.random.key(seed),
        start,
        (residuals, params),
        loss_fn=loss,
        optimizer=OPTIMISER,
        max_epochs=300,
        max_patience=15,
        batch_size=max(len(params) // 20, 20),
        val_prop=0.2,
        show_progress=False,
    )
    return trained, min(losses["val"])


def _zeroed(layer: Any) -> Any:
    return jax.tree.map(lambda a: 0 * a if eqx.is_inexact_array(a) else a, layer)
