"""Lab 4's neural network: a softplus layer, a skip connection and a sigmoid output."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

INPUTS, HIDDEN, WEIGHTS = 8, 4, 49
# Where each part lies in the weight vector. W is stored row by row.
BLOCKS = {
    "W": slice(0, 32),
    "b": slice(32, 36),
    "v": slice(36, 40),
    "s": slice(40, 48),
    "c": slice(48, 49),
}


def layers(w: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a and h, each (rows, HIDDEN), and the output before the sigmoid, z (rows,)."""
    W, b, v, s, c = (w[block] for block in BLOCKS.values())
    a = X @ W.reshape(HIDDEN, INPUTS).T + b
    h = np.logaddexp(0, a)
    return a, h, h @ v + X @ s + c


def autograd_jacobian(w: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the Jacobian (rows, WEIGHTS) by a way that uses no derivative of ours."""
    x = torch.tensor(X)

    def outputs(weights: torch.Tensor) -> torch.Tensor:
        W, b, v, s, c = (weights[block] for block in BLOCKS.values())
        h = torch.log1p(torch.exp(x @ W.reshape(HIDDEN, INPUTS).T + b))
        return torch.sigmoid(h @ v + x @ s + c)

    return torch.autograd.functional.jacobian(outputs, torch.tensor(w)).numpy()


@dataclass(frozen=True)
class Problem:
    """Flows to fit, several sets of first weights, and a loss to reach."""

    X: np.ndarray  # (rows, INPUTS)
    y: np.ndarray  # (rows,), 1 for an attack and 0 for a normal flow
    starts: np.ndarray  # (starts, WEIGHTS)
    target: float = 0.0

    def residuals(self, w: np.ndarray) -> np.ndarray:
        """(WEIGHTS,) -> (rows,)."""
        _, _, z = layers(w, self.X)
        return expit(z) - self.y

    def loss(self, w: np.ndarray) -> float:
        """Return the mean of the squared residuals."""
        return float(np.mean(self.residuals(w) ** 2))

    def jacobian(self, w: np.ndarray) -> np.ndarray:
        """(WEIGHTS,) -> (rows, WEIGHTS)."""
        a, h, z = layers(w, self.X)
        by_b = expit(a) * w[BLOCKS["v"]]
        by_W = np.einsum("nj,ni->nji", by_b, self.X).reshape(len(z), -1)
        slopes_of_z = np.column_stack([by_W, by_b, h, self.X, np.ones(len(z))])
        return (expit(z) * expit(-z))[:, None] * slopes_of_z

    def in_units(self, factors: np.ndarray) -> "Problem":
        """Multiply each input by a factor, and divide its weights by it, so no output changes."""
        divisors = np.ones(WEIGHTS)
        divisors[BLOCKS["W"]] = np.tile(factors, HIDDEN)
        divisors[BLOCKS["s"]] = factors
        return Problem(self.X * factors, self.y, self.starts / divisors, self.target)
