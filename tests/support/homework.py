"""A small private assignment that reads no data, and the ways that students edit it."""

import json
from copy import deepcopy

import nbformat

from idslab_tools.build import read_source
from idslab_tools.runner import editions

SOURCE = """
# %% [markdown]
# # Homework: {title}

# %% tags=["parameters"]
seed = 0
size = "class"

# %% tags=["set-up"]
import math
import random

from idslab.course.exercises import check, expect

sample = random.Random(seed).sample(range(1000), 5)

# %%
def halve(x):
    return x / 2


table = []
table.append(2)
print("THE LESSON RAN")

# %% [markdown]
# ### Exercise 1: double

# %% answer="{prefix}double"
def double(x):
    ### BEGIN SOLUTION
    return 2 * x  # SECRET
    ### END SOLUTION

# %% check="{prefix}double"
check(lambda answer, rng: expect(answer(4) == 8, "Twice 4 is 8."), double)

# %%
later = [halve(4)]
open("lesson.txt", "w").write("2")

# %% [markdown]
# ### Exercise 2: total

# %% answer="{prefix}total"
def total():
    ### BEGIN SOLUTION
    return sum(sample)  # SECRET
    ### END SOLUTION

# %% check="{prefix}total" points=2
check(lambda answer, rng: expect(answer() > 0, "It is positive."), total)
### BEGIN HIDDEN TESTS
assert total() == sum(sample), "SECRET"
### END HIDDEN TESTS

# %% [markdown]
# ### Exercise 3: why?

# %% [markdown] answer="{prefix}why" points=3
# A SECRET reason.
"""
RIGHT = {
    "double": "def double(x):\n    return x + x",
    "total": "def total():\n    return sum(sample)",
}


def solved(folder, name="homework", prefix="", change=lambda text: text):
    """Write the solved edition, and return its path."""
    (folder / f"{name}.py").write_text(change(SOURCE.format(title=name, prefix=prefix)))
    nbformat.write(read_source(folder / f"{name}.py"), folder / f"{name}.ipynb")
    return folder / f"{name}.ipynb"


class Copy:
    """A student's copy, edited as plain JSON so that it may be as invalid as real ones are."""

    def __init__(self, handout, **answers):
        self.notebook = json.loads(json.dumps(handout))
        self.cells = self.notebook["cells"]
        for name, text in answers.items():
            self[name]["source"] = text

    @classmethod
    def of(cls, path, **answers):
        return cls(nbformat.read(path, 4), **answers)

    @classmethod
    def of_source(cls, source, **answers):
        return cls(editions.student_edition(source), **answers)

    def at(self, name):
        names = [cell["metadata"].get("nbgrader", {}).get("grade_id") for cell in self.cells]
        return names.index(name)

    def __getitem__(self, name):
        return self.cells[self.at(name)]

    def add(self, name, offset, source, kind="code"):
        cell = {"cell_type": kind, "source": source, "metadata": {}, "id": f"n{len(self.cells)}"}
        self.cells.insert(self.at(name) + offset, cell)
        return self

    def append(self, at, line):
        self.cells[at]["source"] += f"\n{line}"
        return self

    def duplicate(self, name, offset=1, **changes):
        self.cells.insert(self.at(name) + offset, deepcopy(self[name]) | changes)
        return self

    def change(self, name, **changes):
        self[name].update(changes)
        return self

    def delete(self, *names):
        for name in names:
            del self.cells[self.at(name)]
        return self

    def strip(self):
        for number, cell in enumerate(self.cells):
            cell.update(metadata={}, id=f"s{number}")
        return self

    def __bytes__(self):
        return json.dumps(self.notebook).encode()
