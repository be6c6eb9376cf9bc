"""Other right answers to lab 4, and wrong ones."""

from functools import partial

import numpy as np

from idslab.models.lm_network import TanhNetwork


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softplus(a):
    return np.log(1 + np.exp(a))


def forward(w, X, activation=softplus, last=sigmoid, skip=1, order="C"):
    h = activation(X @ w[:32].reshape(4, 8, order=order).T + w[32:36])
    return last(h @ w[36:40] + skip * X @ w[40:48] + w[48])


def forward_by_rows(w, X):
    return [float(forward(w, x)) for x in X]


def jacobian_by_rows(w, X, slope=sigmoid, last_slope=lambda p: p - p**2, order="C"):
    rows = []
    for x in X:
        a = w[:32].reshape(4, 8) @ x + w[32:36]
        back = w[36:40] * slope(a)
        row = [*np.outer(back, x).ravel(order), *back, *softplus(a), *x, 1]
        rows.append(last_slope(forward(w, x)) * np.array(row))
    return rows


def finite_differences(w, X):
    return np.transpose([forward(w + d, X) - forward(w - d, X) for d in 1e-5 * np.eye(49)]) / 2e-5


def lm(residuals, jacobian, w, target, mu=1e-3, up=10, down=10, sign=-1, marquardt=False):
    while np.mean(residuals(w) ** 2) > target:
        J, r = jacobian(w), residuals(w)
        scale = np.diag((J**2).sum(axis=0)) if marquardt else np.eye(49)
        while True:
            trial = w + sign * np.linalg.solve(J.T @ J + mu * scale, J.T @ r)
            if np.sum(residuals(trial) ** 2) < np.sum(r**2):
                break
            mu *= up
        w, mu = trial, mu / down
    return w


def gain_ratio(residuals, jacobian, w, target):
    """One loop, Nielsen's rule for the damping, and a new Jacobian even after a bad trial."""
    mu = 1.0
    while np.mean(residuals(w) ** 2) > target:
        r, J = residuals(w), jacobian(w)
        step = -np.linalg.inv(J.T @ J + mu * np.eye(49)) @ J.T @ r
        gain = (r @ r - np.sum(residuals(w + step) ** 2)) / (step @ (mu * step - J.T @ r))
        if gain > 0:
            w += step
            mu *= max(1 / 3, 1 - (2 * gain - 1) ** 3)
        else:
            mu *= 4
    return list(w)


def rescaled(residuals, jacobian, w, target):
    """Change the units once, by the first Jacobian, and then run a plain loop."""
    units = np.linalg.norm(jacobian(w), axis=0)
    scaled = lambda u: residuals(u / units), lambda u: jacobian(u / units) / units
    return lm(*scaled, w * units, target, up=4) / units


def accepts_all(residuals, jacobian, w, target, mu=1e-3, factor=10):
    while np.mean(residuals(w) ** 2) > target:
        J, r = jacobian(w), residuals(w)
        w = w - np.linalg.solve(J.T @ J + mu * np.eye(49), J.T @ r)
        mu *= 1 / factor if np.sum(residuals(w) ** 2) < r @ r else factor
    return w


def descent(residuals, jacobian, w, target):
    while np.mean(residuals(w) ** 2) > target:
        w = w - 0.01 * jacobian(w).T @ residuals(w)
    return w


def lessons_loop(residuals, jacobian, w, steps):
    """As in the lesson, the fourth argument is a count of steps, and the result is a path."""
    return np.array([lm(residuals, jacobian, w, 0) for _ in range(steps)])


def lessons_jacobian(w, X):
    x = np.column_stack([X, np.ones(len(X))])
    W1, W2 = w[:36].reshape(4, 9), w[36:41].reshape(1, 5)
    h = np.tanh(x @ W1.T)
    first = np.einsum("cj,nj,ni->ncji", W2[:, :-1], 1 - h**2, x)
    return np.column_stack([first.reshape(len(X), -1), h, np.ones(len(X))])


def with_target(change):
    return lambda residuals, jacobian, w, target: lm(residuals, jacobian, w, change(target))


RIGHT = [
    {
        "forward": forward_by_rows,
        "jacobian": jacobian_by_rows,
        "loop": lm,
        "mixed_units": partial(lm, marquardt=True),
    },
    {
        "forward": lambda w, X: forward(w, X).astype("float32")[:, None],
        "jacobian": lambda w, X: np.float32(jacobian_by_rows(w, X)),
        "loop": gain_ratio,
        "mixed_units": rescaled,
    },
]
WRONG = [
    ("forward", "constant", lambda w, X: np.full(len(X), 0.5), "the same output"),
    ("forward", "majority", lambda w, X: np.zeros(len(X)), "the same output"),
    ("forward", "pasted", partial(forward, activation=np.tanh), "not tanh"),
    ("forward", "kit", lambda w, X: TanhNetwork(8, 4, 1).unpack(w), "kit's own"),
    ("forward", "slip", partial(forward, last=lambda z: z), "through the sigmoid"),
    ("forward", "slip", partial(forward, last=lambda z: sigmoid(-z)), "a minus sign"),
    ("forward", "slip", partial(forward, skip=0), "skip connection is missing"),
    ("forward", "slip", partial(forward, order="F"), "row by row"),
    ("jacobian", "constant", lambda w, X: np.ones((len(X), 49)), "Every block"),
    ("jacobian", "pasted", lessons_jacobian, "a column for each weight"),
    ("jacobian", "slip", finite_differences, "finite differences"),
    ("jacobian", "slip", partial(jacobian_by_rows, slope=np.tanh), "the slope of softplus"),
    ("jacobian", "slip", partial(jacobian_by_rows, last_slope=lambda p: 1), "derivatives of z"),
    ("jacobian", "slip", partial(jacobian_by_rows, last_slope=lambda p: p**2 - p), "Every sign"),
    ("jacobian", "slip", partial(jacobian_by_rows, order="F"), "wrong order"),
    ("loop", "constant", lambda residuals, jacobian, w, target: w, "tried no step"),
    ("loop", "pasted", lessons_loop, "TypeError"),
    ("loop", "slip", partial(lm, sign=1), "sign is wrong"),
    ("loop", "slip", partial(accepts_all, mu=0), "no damping"),
    ("loop", "slip", partial(accepts_all, mu=1, factor=1), "never changes from 1."),
    ("loop", "slip", accepts_all, "accepted a step that raised the loss"),
    ("loop", "slip", partial(lm, up=0.5), "a longer step"),
    ("loop", "slip", descent, "which is gradient descent"),
    ("loop", "slip", with_target(lambda target: 0), "then goes on"),
    ("loop", "slip", with_target(lambda target: 1.3 * target), "still above the target"),
    ("mixed_units", "constant", lambda residuals, jacobian, w, target: w, "still above"),
    ("mixed_units", "pasted", lm, "You may take"),
    ("mixed_units", "slip", partial(lm, mu=1, up=2, down=3), "You may take"),
]
NO_SUCH = {"leak": "An optimiser is judged on the loss that it is given, and no rows are held out."}
