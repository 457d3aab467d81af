"""A small neural network, trained by scikit-learn and evaluated without it."""

import warnings
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, xp

HIDDEN_LAYERS = (48, 48)
ITERATIONS = 3000


@dataclass(frozen=True)
class Network:
    """Dense layers with tanh between them. The first and last include the rescaling."""

    weights: list[Array]
    biases: list[Array]

    @classmethod
    def fit(cls, x: Array, y: Array) -> "Network":
        """Train a network on `x` of shape (points, inputs) and `y` of shape (points, outputs)."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        # Outputs come in falling order of importance, and the loss should know it.
        scale = np.maximum(y.std(axis=0), 1e-300) * (1 + np.arange(y.shape[1]))
        network = MLPRegressor(
            hidden_layer_sizes=HIDDEN_LAYERS,
            activation="tanh",
            solver="lbfgs",
            alpha=1e-6,
            tol=0,
            max_iter=ITERATIONS,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            targets = (y - y.mean(axis=0)) / scale
            network.fit((x - x.mean(axis=0)) / x.std(axis=0), targets.squeeze())
        weights, biases = list(network.coefs_), list(network.intercepts_)
        weights[0] = weights[0] / x.std(axis=0)[:, None]
        biases[0] = biases[0] - x.mean(axis=0) @ weights[0]
        weights[-1], biases[-1] = weights[-1] * scale, biases[-1] * scale + y.mean(axis=0)
        return cls(weights, biases)

    def __call__(self, x: Array) -> Array:
        """Predict the outputs, of shape (..., outputs), at `x` of shape (..., inputs)."""
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = xp.tanh(x @ weights + biases)
        return x @ self.weights[-1] + self.biases[-1]
