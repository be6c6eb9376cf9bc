# %% [markdown]
# # Homework: know your sample
#
# You have your own sample of NSL-KDD, so your numbers will differ from your neighbour's.

# %% tags=["parameters"]
source = "real"
size = "class"
seed = 0

# %% tags=["set-up"]
import numpy as np

from idslab.course.exercises import Answer, close, expect
from idslab.course.lesson import start

lesson = start(uses=["nsl-kdd"], source=source, size=size, seed=seed)
flows = lesson.load("nsl-kdd", max_rows=1000)

# %% [markdown]
# ### Exercise 1
#
# Return the mean of the column `count` in your sample.


# %% answer="mean_count"
def mean_count() -> float:
    ### BEGIN SOLUTION
    return flows.features["count"].mean()
    ### END SOLUTION


# %% check="mean_count" points=3
def is_plausible(answer: Answer, rng: np.random.Generator) -> None:
    expect(0 < answer() < 511, "The counts run from 0 to 511, so their mean lies between.")


lesson.check(is_plausible, mean_count)
### BEGIN HIDDEN TESTS
own_sample = lesson.load("nsl-kdd", max_rows=1000).features
assert close(mean_count(), own_sample["count"].mean(), tolerance=1e-4)
### END HIDDEN TESTS
