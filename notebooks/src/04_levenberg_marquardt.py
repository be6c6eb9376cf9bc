# %% [markdown]
# # 4. Levenberg-Marquardt
#
# **How does a second-order optimiser work, line by line?**
#
# The network of lesson 2 took thousands of small steps to train. Our third paper trains its network
# in 26. It can, because each step uses not only the slope of the loss but also its curvature, which
# is what *second-order* means. In this lesson we build that method in NumPy. By the end you will be
# able to
#
# - explain why gradient descent crawls along a narrow valley;
# - derive the Gauss-Newton step, and say how damping makes it safe;
# - write the Jacobian of a small network, and test it;
# - say when the method is worth its cost, and what no optimiser can fix.
#
# **You need** [lesson 2](02_lightweight_mlp.ipynb) and partial derivatives. The primer in the
# course's manual covers the chain rule and least squares. **Time:** about 90 minutes.

# %% tags=["parameters"]
source = "auto"  # "real", "practice" (simulated), or "auto" for real if it can be had
size = "class"  # "quick" for a fast look, "class", or "paper" for full-length training
seed = 0  # decides every random choice
dataset = None  # another catalogue name, or the path of your own files
label = None  # the label column, if that is a table of your own
hidden = 16  # units in the hidden layer
max_iter = None  # the most steps to take; None lets the size decide

# %% tags=["set-up"]
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import idslab
from idslab.course import diagrams
from idslab.course.lesson import start
from idslab.course.sliders import slider
from idslab.data.prepare import prepare
from idslab.evaluation import plots, probes, published, scores

lesson = start(
    uses=["unsw-nb15"],
    source=source,
    size=size,
    seed=seed,
    dataset=dataset,
    label=label,
    hidden=hidden,
    max_iter=max_iter,
    defaults={"hidden": 16},
    paper_time="2 minutes",
)

# %% [markdown]
# ## A problem small enough to draw
#
# With only two weights we can see the whole loss at once. Imagine the traffic to a server dying
# away after an attack. We simulate 30 noisy measurements $y_i$ at times $t_i$, and fit the curve
# $f(t) = a\,e^{-bt}$ to them. The weights are $w = (a, b)$. (In this lesson we call every parameter
# a weight, biases too.) Each point has a **residual** $r_i = f(t_i) - y_i$, and the loss is the
# mean of their squares:
#
# $$
# L(w) = \frac{1}{n} \sum_{i=1}^{n} r_i^2.
# $$

# %% [markdown] slide="A problem small enough to draw"
# We fit $f(t) = a\,e^{-bt}$ to 30 simulated measurements, so the weights are $w = (a, b)$. Each
# point has a **residual** $r_i = f(t_i) - y_i$, and the loss is their mean square:
#
# {equation}

# %%
t = np.linspace(0, 4, 30)
measured = 5 * np.exp(-0.8 * t) + np.random.default_rng(seed).normal(0, 0.15, len(t))
first_guess = np.array([1.0, 2.2])


def residuals(w: np.ndarray) -> np.ndarray:
    """(2,) -> (points,)."""
    return w[0] * np.exp(-w[1] * t) - measured


def loss(w: np.ndarray) -> float:
    return np.mean(residuals(w) ** 2)


# %%
# Figure: The residuals are the gaps between our first guess and the simulated measurements.
fig, ax = plt.subplots()
ax.plot(t, measured, "o", label="simulated measurements")
ax.plot(t, measured + residuals(first_guess), color=plots.RED, label="our first guess")
ax.vlines(t, measured, measured + residuals(first_guess), "#BBBBBB", zorder=0, label="residuals")
ax.set(title="A curve to fit", xlabel="time t", ylabel="traffic y")
ax.legend()
plt.show()

# %% [markdown]
# Everything in this lesson is built from one matrix. The **Jacobian** $J$ has a row for each
# residual and a column for each weight, and holds $J_{ij} = \partial r_i / \partial w_j$. It says
# how each residual would respond to a nudge of each weight. For our curve the two columns are
# $e^{-bt}$ and $-a\,t\,e^{-bt}$.


# %% [markdown] slide="The Jacobian"
# The **Jacobian** $J$ says how each residual would respond to a nudge of each weight.
#
# - It has a row for each residual and a column for each weight.
# - Its entries are $J_{ij} = \partial r_i / \partial w_j$.
# - For our curve the two columns are $e^{-bt}$ and $-a\,t\,e^{-bt}$.
# - The gradient of the loss is $\frac{2}{n} J^\top r$. Gradient descent steps against it.


# %%
def jacobian(w: np.ndarray) -> np.ndarray:
    """(2,) -> (points, 2)."""
    decay = np.exp(-w[1] * t)
    return np.column_stack([decay, -w[0] * t * decay])


# %% [markdown]
# ### Exercise 1: another Jacobian
#
# Traffic that rises and falls with the clock might follow $f(t) = a \sin(bt) + c$. Return the
# Jacobian of its residuals for `w = (a, b, c)` at the times `t`.


# %% answer="wave_jacobian"
def wave_jacobian(w: np.ndarray, t: np.ndarray) -> np.ndarray:
    ### BEGIN SOLUTION
    a, b, _ = w
    return np.column_stack([np.sin(b * t), a * t * np.cos(b * t), np.ones_like(t)])
    ### END SOLUTION


# %% check="wave_jacobian"
lesson.check("lm.wave_jacobian", wave_jacobian)

# %% [markdown]
# ### Gradient descent
#
# By the chain rule, the gradient of the loss is $\frac{2}{n} J^\top r$. We step against it, as in
# lesson 2, and draw the path on a contour map of the loss.


# %%
def gradient_descent(w: np.ndarray, rate: float, steps: int) -> np.ndarray:
    """Return every point visited, shape (steps + 1, 2)."""
    path = [w]
    for _ in range(steps):
        w = w - rate * 2 / len(t) * jacobian(w).T @ residuals(w)
        path.append(w)
    return np.array(path)


every_a, every_b = np.linspace(0, 7, 80), np.linspace(-0.3, 2.6, 80)
heights = np.log10([[loss((a, b)) for a in every_a] for b in every_b])


def draw(path: np.ndarray, title: str, ax: plt.Axes) -> None:
    levels = np.linspace(-1.5, 2, 15)
    ax.contour(every_a, every_b, heights, levels, colors="#BBB", linestyles="-", linewidths=0.7)
    ax.plot(*path.T, "o-", ms=3, lw=1, color=plots.RED)
    ax.plot(*path[0], "s", 5, 0.8, "*", color="black", ms=8)
    ax.set(title=title, xlabel="a", ylabel="b", xlim=every_a[[0, -1]], ylim=every_b[[0, -1]])


# %%
# Figure: Gradient descent crawls along the valley at a small rate, and bounces across it at a
# larger one.
fig, axes = plt.subplots(1, 2, figsize=(9, 3.4))
for ax, rate in zip(axes, [0.05, 0.25], strict=True):
    draw(gradient_descent(first_guess, rate, 60), f"60 steps at learning rate {rate}", ax)

# %% [markdown]
# The square is our first guess, and the star marks the weights that made the data. The loss is a
# long valley: steep across, and nearly flat along its floor. With a small learning rate we crawl.
# With a larger one we start to bounce from wall to wall, and still need dozens of steps. No single
# rate suits both directions, and the gradient alone can't tell us which is which.
#
# ### Gauss-Newton
#
# The Jacobian knows more than the gradient does. It predicts what *every* residual will be after a
# step $\delta$:
#
# $$
# r(w + \delta) \approx r + J\delta.
# $$
#
# So why not take the step that makes those predicted residuals as small as possible? That is a
# linear least-squares problem. Setting the derivative of $\lVert r + J\delta \rVert^2$ to zero
# gives
#
# $$
# J^\top J \, \delta = -J^\top r.
# $$
#
# The right-hand side points downhill as before. The new matrix $J^\top J$ estimates the curvature
# of the loss, and solving the system divides by it: short steps where the walls are steep, long
# ones along the floor. There is no learning rate.
#
# **Guess first.** Gradient descent needed dozens of steps. How many will this take from a good
# guess? And from our poor one?


# %% [markdown] slide="The Jacobian predicts a step"
# The Jacobian predicts what *every* residual will be after a step $\delta$:
#
# {equation}
#
# The prediction holds only for small steps.

# %% [markdown] slide="Gauss-Newton"
# Gauss-Newton takes the step that makes the predicted residuals as small as possible. It solves
#
# {equation: 2}
#
# $J^\top J$ estimates the curvature: short steps where the walls are steep, long ones along the
# floor. **Guess first.** How many steps will it need?


# %%
def gauss_newton(w: np.ndarray, steps: int) -> np.ndarray:
    path = [w]
    for _ in range(steps):
        J = jacobian(w)
        w = w + np.linalg.solve(J.T @ J, -J.T @ residuals(w))
        path.append(w)
    return np.array(path)


# %%
leap = gauss_newton(first_guess, 1)
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4))
draw(gauss_newton(np.array([3.0, 1.0]), 4), "4 steps from a good guess", left)
draw(leap, "1 step from our first guess", right)
print(f"From our first guess, b goes to {leap[1, 1]:.1f} and the loss to {loss(leap[1]):.0e}.")
# Figure: Gauss-Newton reaches the bottom from a good guess, and leaps off the map from a poor one.

# %% [markdown]
# From a good guess, Gauss-Newton is at the bottom in a few steps. From our poor one it leaps right
# off the map. The prediction $r + J\delta$ holds only for small steps, and nothing told the method
# to keep its step small.
#
# ### Levenberg-Marquardt
#
# So let us tell it. We add a penalty $\mu \lVert \delta \rVert^2$ for the length of the step, which
# changes the system in just one place:
#
# $$
# (J^\top J + \mu I) \, \delta = -J^\top r.
# $$
#
# The **damping** $\mu$ is a dial between our two methods. At zero we have Gauss-Newton. When it is
# huge, $J^\top J$ hardly matters and $\delta \approx -J^\top r / \mu$, a tiny step of gradient
# descent. A small enough step downhill always helps, unless we are already at the bottom.
#
# Turn the dial yourself. In a running notebook, a slider above the next figure sets $\mu$ for one
# step from our first guess. Find the value that lowers the loss most, and watch the step's
# *direction* as well as its length.

# %% [markdown] slide="Levenberg-Marquardt"
# Levenberg-Marquardt (LM) keeps the step small, with a penalty $\mu \lVert \delta \rVert^2$ on its
# length:
#
# {equation}
#
# The **damping** $\mu$ is a dial. At zero we have Gauss-Newton. When it is huge, we have a tiny
# step of gradient descent.


# %%
# Figure: As the damping rises, the step shortens and swings round towards plain downhill. Too
# little overshoots, and too much hardly moves.
def damped_step(mu: float) -> np.ndarray:
    J, r = jacobian(first_guess), residuals(first_guess)
    return first_guess + np.linalg.solve(J.T @ J + mu * np.eye(2), -J.T @ r)


def draw_damping(damping: float = 1) -> None:
    every = np.geomspace(0.1, 100, 150)
    ends, end = np.array([damped_step(mu) for mu in every]), damped_step(damping)
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4))
    draw(np.array([first_guess, end]), f"One step, with a damping of {damping:g}", left)
    left.plot(*ends.T, ":", color=plots.BLUE, label="where other dampings lead")
    left.legend(loc="upper right", frameon=True)
    right.loglog(every, [loss(w) for w in ends], ":", color=plots.BLUE)
    right.plot(damping, min(loss(end), 100), "o", color=plots.RED, clip_on=False)
    right.axhline(loss(first_guess), color="black", lw=0.8, label="before the step")
    right.legend(loc="upper right")
    right.set(title=f"The loss goes from {loss(first_guess):.3g} to {loss(end):.3g}")
    right.set(xlabel="damping (log scale)", ylabel="loss (log scale)", ylim=(0.03, 100))


slider(draw_damping, damping=[0.1, 0.3, 0.7, 1, 1.5, 2, 3, 10, 30, 100])

# %% [markdown]
# Too little damping overshoots, and too much wastes the step. The best value lies in between, and
# it changes as we go. So we set the dial by trial. If a step lowers the loss, we take it and divide
# $\mu$ by ten. If it doesn't, we stay where we are, multiply $\mu$ by ten and solve again. That is
# the whole **Levenberg-Marquardt** (LM) algorithm.

# %%
# Figure: LM accepts a step that lowers the loss and grows bolder, or rejects it and tries a shorter
# one.
diagrams.lm_loop()


# %%
def levenberg_marquardt(
    residuals: Callable, jacobian: Callable, w: np.ndarray, steps: int, mu: float = 1e-3
) -> np.ndarray:
    path = [w]
    for _ in range(steps):
        J, r = jacobian(w), residuals(w)
        curvature, slope = J.T @ J, J.T @ r
        while True:
            trial = w + np.linalg.solve(curvature + mu * np.eye(len(w)), -slope)
            if np.sum(residuals(trial) ** 2) < np.sum(r**2):
                break
            mu *= 10  # that was too bold
            if mu > 1e10:
                return np.array(path)  # not even a tiny step helps: we have arrived
        w, mu = trial, mu / 10
        path.append(w)
    return np.array(path)


# %% [markdown] slide="One step of LM"
# {code: J, r = ... w, mu = trial}
#
# A step that helps is taken, and $\mu$ falls. Otherwise $\mu$ rises.

# %%
# Figure: Levenberg-Marquardt needs a handful of steps where gradient descent needs dozens.
path = levenberg_marquardt(residuals, jacobian, first_guess, steps=8)
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4))
draw(path, "Levenberg-Marquardt from our first guess", left)
right.semilogy([loss(w) for w in gradient_descent(first_guess, 0.25, 60)], label="gradient descent")
right.semilogy([loss(w) for w in path], "o-", ms=3, label="Levenberg-Marquardt")
right.set(title="The loss after each step", xlabel="step", ylabel="loss (log scale)")
right.legend()
print("a = {:.2f}, b = {:.2f}".format(*path[-1]))

# %% [markdown]
# From the guess that wrecked Gauss-Newton, LM reaches the bottom in a handful of steps. The loss
# stops above zero because the measurements are noisy.

# %% [markdown]
# ### Exercise 2: Marquardt's damping
#
# Adding $\mu I$ treats all weights alike, even if one is in seconds and another in microseconds.
# Marquardt's variant damps each weight in proportion to its own curvature: it replaces $I$ by the
# diagonal part of $J^\top J$. Return that step.


# %% answer="scaled_step"
def scaled_step(J: np.ndarray, r: np.ndarray, mu: float) -> np.ndarray:
    ### BEGIN SOLUTION
    curvature = J.T @ J
    return np.linalg.solve(curvature + mu * np.diag(np.diag(curvature)), -J.T @ r)
    ### END SOLUTION


# %% check="scaled_step"
lesson.check("lm.scaled_step", scaled_step)

# %% [markdown]
# ## From a curve to a classifier
#
# Nothing in `levenberg_marquardt` knows about curves. It needs residuals and their Jacobian, so to
# train a network we only have to supply those.
#
# Our data is UNSW-NB15, with normal traffic and nine kinds of attack, whose names are in the
# [glossary](00_start_here.ipynb#Glossary). We keep 15% of the rows for validation and 15% for
# testing. LM's cost grows quickly with the number of weights, so each text column becomes one
# integer code instead of many one-hot columns. And we scale to the range -1 to 1, which suits the
# bend that we are about to choose.

# %% tags=["nbval-check-output"]
from idslab.models.lm import check_size
from idslab.models.lm_network import TanhNetwork

flows = lesson.load(lesson.datasets[0], class_rows=60_000)
data = prepare(flows.features, flows.labels, text="codes", test=0.15, validation=0.15, seed=seed)
X_train, X_validation, X_test = (
    2.0 * X - 1 for X in (data.X_train, data.X_validation, data.X_test)
)
classes, codes = np.unique(data.y_train, return_inverse=True)

network = TanhNetwork(inputs=X_train.shape[1], hidden=hidden, outputs=len(classes))
check_size(network)  # stops here, with the reason, if the data is too wide for LM
print(f"{len(X_train):,} training rows; {network} has {network.n_parameters} weights")

# %% [markdown]
# The paper's network has one hidden layer. Our copy of the paper doesn't name its bend, so we
# choose $\tanh$, a smooth S-shaped curve from $-1$ to $1$. To keep the formulas short we append a
# constant 1 to each layer's input, so that the biases become the last column of the weight
# matrices:
#
# $$
# h = \tanh(W_1 x), \qquad o = W_2 h.
# $$
#
# LM needs a sum of squares, so there is no softmax and no cross-entropy. The target is one-hot, 1
# for the true class and 0 for the others, and each flow has one residual for each class: the output
# minus its target.

# %% [markdown] slide="From a curve to a classifier"
# LM needs only residuals and their Jacobian. We give it a network with one hidden layer, and the
# flows of UNSW-NB15:
#
# {equation}
#
# There is no softmax. A flow has one residual for each class: the output minus its target, which is
# 1 or 0.

# %%
# Figure: The network has one tanh layer and linear outputs, and gives one residual for each class.
diagrams.lm_network(network.inputs, network.hidden, network.outputs)


# %%
def with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.ones(len(X))])


def outputs(w: np.ndarray, X: np.ndarray) -> np.ndarray:
    """All the weights as one vector, and (rows, inputs) -> (rows, classes)."""
    W1, W2 = network.unpack(w)  # (hidden, inputs + 1) and (classes, hidden + 1)
    return with_ones(np.tanh(with_ones(X) @ W1.T)) @ W2.T


# %% [markdown]
# ### The network's Jacobian
#
# The targets are constants, so a residual has the same derivatives as its output. Output $c$ is
# $o_c = \sum_k W_2[c, k] \, h_k$.
#
# Take the second layer first. The weight $W_2[d, k]$ multiplies $h_k$, and only in output $d$:
#
# $$
# \frac{\partial o_c}{\partial W_2[d, k]} = h_k \text{ if } c = d, \text{ and } 0 \text{ otherwise.}
# $$
#
# A weight $W_1[j, i]$ of the first layer acts through a chain of three links. It multiplies the
# input $x_i$. The sum passes through the tanh of unit $j$, whose slope is $1 - h_j^2$. And $h_j$
# reaches output $c$ through $W_2[c, j]$. The chain rule multiplies the links:
#
# $$
# \frac{\partial o_c}{\partial W_1[j, i]} = W_2[c, j] \; (1 - h_j^2) \; x_i.
# $$
#
# `np.einsum` lets us copy these formulas index for index, with `n` running over the flows.


# %% [markdown] slide="The Jacobian of the second layer"
# A weight $W_2[d, k]$ multiplies $h_k$, and only in output $d$:
#
# {equation}

# %% [markdown] slide="The Jacobian of the first layer"
# A weight $W_1[j, i]$ acts through three links: the input $x_i$, the tanh of unit $j$, and that
# unit's weight to output $c$.
#
# {equation: 2}
#
# The chain rule multiplies the links. We test both formulas by **finite differences**: nudge each
# weight, and see how the outputs move.


# %%
def network_jacobian(w: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return shape (rows * classes, weights)."""
    W1, W2 = network.unpack(w)
    x = with_ones(X)
    h = np.tanh(x @ W1.T)
    first = np.einsum("cj,nj,ni->ncji", W2[:, :-1], 1 - h**2, x)
    second = np.einsum("cd,nk->ncdk", np.eye(len(W2)), with_ones(h))
    return np.hstack([first.reshape(-1, W1.size), second.reshape(-1, W2.size)])


# %% [markdown]
# A slip in a derivative rarely crashes anything. It just trains badly, so always test one. The test
# by **finite differences** nudges each weight both ways and measures how the outputs move.

# %%
# Figure: The first layer's weights affect every output, and the second layer's form a staircase.
start_weights, few = network.initial_weights(np.random.RandomState(seed)), X_train[:3]
slopes = [
    (outputs(start_weights + nudge, few) - outputs(start_weights - nudge, few)).ravel() / 2e-6
    for nudge in 1e-6 * np.eye(len(start_weights))
]
J = network_jacobian(start_weights, few)
assert np.allclose(J, np.transpose(slopes), atol=1e-7), "Check each index in network_jacobian."

fig, ax = plt.subplots(figsize=(9, 3.2))
shade = ax.imshow(J, aspect="auto", cmap="RdBu_r", vmin=-0.05, vmax=0.05, interpolation="nearest")
ax.axvline(network.unpack(start_weights)[0].size - 0.5, color="black", lw=1)
ax.set(title="The Jacobian for three flows", ylabel="residual (flow by flow)")
ax.set_xlabel("weight: the first layer left of the line, the second right of it")
fig.colorbar(shade, label="derivative", extend="both")
plt.show()

# %% [markdown]
# The test passes, and the picture shows our two formulas. On the left, each first-layer weight
# affects all the outputs, though only faintly if its unit's outgoing weights are small or its tanh
# is nearly flat. On the right is a staircase for each flow, because each output has its own
# second-layer weights.
#
# To see the test earn its keep, change `1 - h**2` to `1 - h` and run both cells again. Then put it
# back.
#
# Now the function that fitted our curve can train the network, unchanged. We try three steps on 300
# flows, and check that the package's `LMClassifier` arrives at the same weights.

# %% tags=["nbval-check-output"]
_, one_of_each = np.unique(codes, return_index=True)
rows = np.union1d(one_of_each, np.random.default_rng(seed).permutation(len(codes))[:300])
X, targets = X_train[rows].astype(float), np.eye(len(classes))[codes[rows]]
visited = levenberg_marquardt(
    lambda w: (outputs(w, X) - targets).ravel(), lambda w: network_jacobian(w, X), start_weights, 3
)

packaged = idslab.LMClassifier(hidden, max_iter=3, validation_fraction=0, random_state=seed)
packaged.fit(X, data.y_train[rows])
assert np.allclose(packaged.weights_, visited[-1], atol=1e-4), "Undo any change to the LM loop."
print("The two agree.")

# %% [markdown]
# ### Exercise 3: build the staircase
#
# For one flow, `h` holds the outputs of the hidden units, without the constant 1. Return the part
# of the Jacobian that belongs to the second layer, without `einsum`. It has a row for each output,
# and a column for each entry of $W_2$, taken row by row.


# %% answer="output_jacobian"
def output_jacobian(h: np.ndarray, n_outputs: int) -> np.ndarray:
    ### BEGIN SOLUTION
    return np.kron(np.eye(n_outputs), np.append(h, 1))
    ### END SOLUTION


# %% check="output_jacobian"
lesson.check("lm.output_jacobian", output_jacobian)

# %% [markdown]
# ## Training on all the rows
#
# With every training row, $J$ would have some 390,000 rows and 858 columns, and fill 2.7 GB. But
# the step needs only $J^\top J$ and $J^\top r$, which are small, and are sums over the flows. The
# package adds them up a few hundred flows at a time without ever forming $J$.
#
# It also knows when to stop: when the gradient or the gain from a step is negligible, when $\mu$
# passes its limit, or when six steps in a row fail to improve the loss on the validation rows. That
# last rule is called **early stopping**. It returns the weights that did best on those rows. We
# also set `max_iter`, so that it takes no more than the paper's 26 steps.

# %%
steps = max_iter or lesson.by_size(5, 26, 26)
model = idslab.LMClassifier(hidden, max_iter=steps, random_state=seed)
model.fit(X_train, data.y_train, validation=(X_validation, data.y_validation))
print(f"Stopped after {model.n_iter_} steps by the rule {model.stop_reason_!r}.")

# %%
# Figure: The loss falls at every step, while the gradient and the damping move up and down.
history = pd.DataFrame(model.history_)
fig, axes = plt.subplots(1, 3, figsize=(10, 2.9))
axes[0].semilogy(history["validation_loss"], "--", color=plots.RED, label="validation", zorder=3)
for ax, column in zip(axes, ["loss", "gradient", "mu"], strict=True):
    ax.semilogy(history[column], "o-", ms=3, label="training")
    ax.set(title=column.capitalize().replace("Mu", "Damping"), xlabel="step", ylabel=column)
axes[0].legend()
plt.show()

# %% [markdown]
# The training loss falls at every step, as it must, since a step that raised it would have been
# refused. The damping moves up and down as the method finds out how far its prediction can be
# trusted. The length of the gradient is less orderly: a long step can land lower down and yet on a
# steeper slope.
#
# How does gradient descent fare with the same network and the same loss? We give it a choice of
# three learning rates. To save time it has to fit only 5,000 of the rows, which is no harder, and
# it uses them all at every step. **Guess first.** With ten times as many steps as LM, will it catch
# up?

# %%
some = np.random.default_rng(seed).permutation(len(codes))[:5_000]
all_targets, x = np.eye(len(classes))[codes[some]], with_ones(X_train[some])
fig, ax = plt.subplots()
for rate in [0.1, 0.5, 1.0]:
    W1, W2 = network.unpack(start_weights.copy())
    losses = []
    for _ in range(10 * steps):
        h = with_ones(np.tanh(x @ W1.T))
        r = h @ W2.T - all_targets
        losses.append(np.mean(r**2))
        W1 -= rate * 2 / r.size * ((r @ W2 * (1 - h**2))[:, :-1].T @ x)
        W2 -= rate * 2 / r.size * (r.T @ h)
    ax.plot(losses, label=f"gradient descent, rate {rate}")
ax.plot(history["loss"], "o-", ms=3, color="black", label="Levenberg-Marquardt")
ax.set(title="The same network, two optimisers", xlabel="step", ylabel="training loss")
ax.set_ylim(0, 1.1 * history["loss"][0])
ax.legend()
plt.show()
# Figure: With ten times the steps, gradient descent does not get as low as LM does in its first
# few.

# %% [markdown]
# With ten times the steps, gradient descent doesn't get as low as LM does in its first few. Steps
# are not seconds, though. With $P$ weights, a step of gradient descent costs about $P$ operations a
# flow. Adding a flow to $J^\top J$ costs about $P^2$, which is where our time went, and each solve
# about $P^3/3$. For the 13,573 weights of lesson 2, the matrix alone would take 1.5 GB. LM is a
# method for small networks.
#
# ## How good is the detector?

# %% [markdown] slide="Steps are not seconds"
# With $P$ weights:
#
# - a step of gradient descent costs about $P$ operations a flow;
# - a step of LM costs about $P^2$ a flow, and $P^3/3$ for each solve.
#
# For the 13,573 weights of lesson 2, $J^\top J$ alone would take 1.5 GB. LM is a method for small
# networks.

# %%
# Figure: The large classes are mostly found, and several rare ones are never predicted.
predicted = model.predict(X_test)
result = scores.summary(data.y_test, predicted)
plots.confusion(data.y_test, predicted, "The LM network, on the test rows")
lesson.record(result)

# %%
scores.per_class(data.y_test, predicted).round(2)

# %% [markdown]
# Accuracy is in the low eighties, and macro F1 is far below that. Several rare classes are never
# predicted at all. Squared error counts every flow alike, so a network this small spends its few
# units on the large classes.

# %% [markdown]
# ### Exercise 4: would you use it?
#
# A colleague wants to use LM with one-hot text columns (190 inputs) and 64 hidden units. Work out
# the number of weights, the memory for $J^\top J$ at 8 bytes an entry, and how much longer the
# solve would take than ours. What do you advise, and what would you try first for the rare classes,
# given that the loss counts every flow alike?

# %% [markdown] answer="cost" points=3
# There are 64 × 191 + 10 × 65 = 12,874 weights, 15 times as many as ours. $J^\top J$ takes 12,874²
# × 8 bytes, or 1.3 GB, and the solve about 15³ ≈ 3,400 times as long, for every trial of $\mu$.
# Building the matrix takes about 15² = 225 times as long. I would train a network of that size with
# AdamW. The rare classes suffer from the loss and the inputs more than from the optimiser, so I
# would first try quantile scaling and a larger weight on their residuals, judging both on the
# validation rows.

# %% [markdown]
# ## A ceiling on every model
#
# Our accuracy is in the low eighties, and the paper reports 99.7%. **Guess first.** With a perfect
# optimiser, and a network as large as you like, how high could our accuracy go?
#
# We can answer that without training anything. Recall the twins with conflicting labels from lesson
# 1. A classifier must give twins the same answer, so at best it gets the commonest label of each
# group right. That puts a **ceiling** on the accuracy of every possible model. We compute it for
# our cleaned rows, and for the file as it was published.

# %% [markdown] slide="Guess first"
# The paper reports an accuracy of 99.7%. Ours is in the low eighties.
#
# **Could a better optimiser close the gap?**

# %% [markdown] slide="A ceiling on every model"
# - Some flows are twins: the same features, but different labels.
# - A classifier must give twins the same answer.
# - At best it gets the commonest label of each group right.
#
# Counting those gives a **ceiling** on accuracy, with no training.

# %%
as_published = lesson.load(lesson.datasets[0], class_rows=100_000, keep_repeats=True)
accuracies = {
    "our LM network, on the test rows": result["accuracy"],
    "ceiling, repeats dropped": probes.ceiling(flows.features, flows.labels),
    "ceiling, repeats kept": probes.ceiling(as_published.features, as_published.labels),
}
lesson.record({"ceiling": accuracies["ceiling, repeats dropped"]})
accuracies["the paper's figure"] = published.LEVENBERG_MARQUARDT["accuracy"]
lesson.beside_paper(pd.Series(accuracies).to_frame("accuracy").round(3))

# %% [markdown] slide="Our figure, the ceiling and the paper's"
# On our file, no function of these 42 features reaches the paper's figure.
#
# {table}

# %% [markdown]
# Over this file, no function of these 42 features can reach the paper's figure. That doesn't settle
# the matter. The paper's counts show that it used more rows than our file has, and it speaks of 43
# inputs without naming the extra one. What we can say is that no optimiser would take us to 99.7%
# on these rows. The paper's companion notebook tries some candidates for a 43rd input.

# %% [markdown] slide="What the ceiling doesn't show"
# - The paper used more rows than our file has, so our ceiling doesn't bound its result.
# - It speaks of 43 inputs, and doesn't name the extra one.
#
# We can say only that no optimiser would take us to 99.7% on these rows.

# %% [markdown]
# ## What we found
#
# - Gauss-Newton uses the Jacobian to aim at the bottom of the valley. Damping makes that safe, and
#   needs no tuning by hand.
# - LM trains a small network in tens of steps, but each step's cost grows at least with the square
#   of the number of weights.
# - An optimiser can only find what the data allows. Conflicting labels cap every model on this file
#   below the paper's figure.
#
# In [lab 4](labs/lab04_write_the_optimiser.ipynb) you write this optimiser for another neural
# network.

# %% [markdown]
# ## Three quick questions

# %% [markdown] tags=["question"]
# **1.** A trial step raises the loss, so LM multiplies $\mu$ by ten. What is the next trial like?
#
# - (a) Longer, as it would be with ten times the learning rate.
# - (b) Shorter, but in exactly the same direction as before.
# - (c) Shorter, and turned towards the way of gradient descent.
#
# <details><summary>Show the answer</summary>
#
# **(c).** Damping is not a learning rate. It is a penalty on the step's length, so more of it gives
# a shorter step. It also drowns out the curvature, which turns the step towards plain downhill.
#
# </details>

# %% [markdown] tags=["question"]
# **2.** LM trains a network in 26 steps, and AdamW needs thousands. Which finishes first?
#
# - (a) It depends, above all on how many weights the network has.
# - (b) LM, since it takes a hundred times fewer steps.
# - (c) AdamW, since a second-order method is always slower.
#
# <details><summary>Show the answer</summary>
#
# **(a).** Steps are not seconds. With $P$ weights, an LM step costs about $P^2$ for every training
# flow, and $P^3/3$ to solve. That can be a bargain for a tiny network, and is out of reach for a
# large one.
#
# </details>

# %% [markdown] tags=["question"]
# **3.** Some rows have the same features and different labels. What would let a model get them all
# right?
#
# - (a) A better optimiser, run for many more steps.
# - (b) A new input that tells those rows apart.
# - (c) Enough hidden units to remember every row.
#
# <details><summary>Show the answer</summary>
#
# **(b).** The same inputs give the same output, however large the network and however well it is
# trained. The ceiling belongs to the data, so only a change to the data can move it.
#
# </details>

# %% [markdown]
# ## Sources
#
# - Kuang and Kuang, "An efficient cyber-attack detection and classification in IoT networks with
#   high-dimensional feature set using Levenberg-Marquardt optimized feedforward neural network",
#   PLoS One 20(10): e0333899 (2025), doi:10.1371/journal.pone.0333899. The companion notebook
#   `papers/levenberg_marquardt` follows it in full. Where the paper gives no setting, we use the
#   defaults of MATLAB's `trainlm`, whose plots its figures resemble.
# - UNSW-NB15: Moustafa and Slay, MilCIS 2015.
