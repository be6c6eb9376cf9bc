"""The network that Levenberg-Marquardt trains: one tanh layer, linear outputs, squared error.

All weights live in one flat vector: W1 row by row, then W2 row by row. Each layer's bias is its
last column, which multiplies a constant input of 1.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from idslab.models.threads import one_thread_each

CHUNK_NUMBERS = 500_000  # the size of the largest temporary array: about what a CPU cache holds


def with_ones(X: np.ndarray) -> np.ndarray:
    """Append the constant input for the bias: (rows, n) -> (rows, n + 1).

    Written out in lesson 4.
    """
    return np.column_stack([X, np.ones(len(X))])


@dataclass(frozen=True)
class TanhNetwork:
    """The sizes of the network. The weights are passed in, so that a trial step changes nothing."""

    inputs: int
    hidden: int
    outputs: int

    @property
    def n_parameters(self) -> int:
        return self.hidden * (self.inputs + 1) + self.outputs * (self.hidden + 1)

    def initial_weights(self, rng: np.random.RandomState | np.random.Generator) -> np.ndarray:
        """Draw weights small enough that no tanh starts saturated, shape (n_parameters,)."""
        W1 = rng.normal(0, 1 / np.sqrt(self.inputs + 1), (self.hidden, self.inputs + 1))
        W2 = rng.normal(0, 0.1 / np.sqrt(self.hidden + 1), (self.outputs, self.hidden + 1))
        return np.concatenate([W1.ravel(), W2.ravel()])

    def unpack(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return W1 (hidden, inputs + 1) and W2 (outputs, hidden + 1)."""
        W1, W2 = np.split(weights, [self.hidden * (self.inputs + 1)])
        return W1.reshape(self.hidden, -1), W2.reshape(self.outputs, -1)

    def forward(self, weights: np.ndarray, X: np.ndarray) -> np.ndarray:
        """(rows, inputs) -> (rows, outputs).

        Written out in lesson 4, as `outputs`.
        """
        W1, W2 = self.unpack(weights)
        return np.asarray(np.tanh(X @ W1[:, :-1].T + W1[:, -1]) @ W2[:, :-1].T + W2[:, -1])

    def jacobian(self, weights: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Differentiate every output by every weight, shape (rows * outputs, n_parameters).

        Written out in lesson 4, as `network_jacobian`.

        This is the version that lesson 04 derives. Training uses `normal_equations` instead.
        """
        W1, W2 = self.unpack(weights)
        x = with_ones(X)
        h = np.tanh(x @ W1.T)
        first = np.einsum("cj,nj,na->ncja", W2[:, :-1], 1 - h**2, x)
        second = np.einsum("cd,nk->ncdk", np.eye(self.outputs), with_ones(h))
        rows = len(X) * self.outputs
        return np.hstack([first.reshape(rows, -1), second.reshape(rows, -1)])

    def normal_equations(
        self, weights: np.ndarray, X: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return JᵀJ (n_parameters, n_parameters) and Jᵀr (n_parameters,) without forming J.

        With s the tanh slopes, the derivative of output c by W1[j, a] is W2[c, j] s[j] x[a]. So
        the entry of JᵀJ for W1[j, a] and W1[k, b] is

            (sum over outputs of W2[c, j] W2[c, k]) * (sum over rows of s[j] s[k] x[a] x[b]).

        The second sum is the expensive one. It is symmetric in (j, k) and in (a, b), so one
        product of slope pairs by input pairs gives every entry, for a quarter of the work.
        """
        H, D, C = self.hidden, self.inputs + 1, self.outputs
        V = self.unpack(weights)[1][:, :-1]
        pair_sums, cross_sums, hidden_sums, gradient = self._sums_in_chunks(weights, X, targets)

        JtJ = np.empty((self.n_parameters, self.n_parameters))
        first, second = slice(H * D), slice(H * D, None)  # the weights of each layer
        by_units = pair_sums[_pair_index(H)] * (V.T @ V)[:, :, None]  # j, k, and a pair of inputs
        input_pair = _pair_index(D)
        for j in range(H):
            JtJ[j * D : (j + 1) * D, first] = np.hstack(list(by_units[j].take(input_pair, axis=1)))
        cross = np.einsum("cj,jka->jack", V, cross_sums.reshape(H, H + 1, D)).reshape(H * D, -1)
        JtJ[first, second], JtJ[second, first] = cross, cross.T
        JtJ[second, second] = np.kron(np.eye(C), hidden_sums)  # outputs share no weights of W2
        return JtJ, gradient

    def _sums_in_chunks(
        self, weights: np.ndarray, X: np.ndarray, targets: np.ndarray
    ) -> list[np.ndarray]:
        """Share the rows among threads. Adding in order gives the same digits with any number."""
        H, D = self.hidden, self.inputs + 1
        rows = max(64, CHUNK_NUMBERS // max(D * (D + 1) // 2, H * (H + 1)))

        def of_chunk(start: int) -> list[np.ndarray]:
            return self._sums(weights, X[start : start + rows], targets[start : start + rows])

        with one_thread_each() as threads, ThreadPoolExecutor(threads) as pool:
            chunks = pool.map(of_chunk, range(0, len(X), rows))
            totals = next(chunks)
            for sums in chunks:
                for total, part in zip(totals, sums, strict=True):
                    total += part
        return totals

    def _sums(self, weights: np.ndarray, X: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Sum over some rows: the three kinds of product that JᵀJ is made of, and Jᵀr."""
        W1, W2 = self.unpack(weights)
        H = self.hidden
        # A column for each row of data, so that the products below run along memory.
        x = with_ones(X).T.copy()
        h = np.ones((H + 1, len(X)))
        h[:H] = np.tanh(W1 @ x)
        slopes = 1 - h[:H] ** 2
        residuals = W2 @ h - targets.T
        gradient1, gradient2 = (W2[:, :-1].T @ residuals * slopes) @ x.T, residuals @ h.T
        return [
            _pair_products(slopes) @ _pair_products(x).T,
            (slopes[:, None] * h).reshape(H * (H + 1), -1) @ x.T,
            h @ h.T,
            np.concatenate([gradient1.ravel(), gradient2.ravel()]),
        ]


def _pair_products(a: np.ndarray) -> np.ndarray:
    """Multiply row i by row j for all i <= j: (n, columns) -> (n (n + 1) / 2, columns)."""
    n = len(a)
    products, start = np.empty((n * (n + 1) // 2, a.shape[1])), 0
    for i in range(n):
        np.multiply(a[i], a[i:], out=products[start : start + n - i])
        start += n - i
    return products


def _pair_index(n: int) -> np.ndarray:
    """Say where `_pair_products` puts the pair (i, j), shape (n, n)."""
    index = np.zeros((n, n), dtype=int)
    index[np.triu_indices(n)] = np.arange(n * (n + 1) // 2)
    return np.maximum(index, index.T)
