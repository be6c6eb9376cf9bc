"""Checks for lesson 00."""

import numpy as np
from sklearn.metrics import precision_score, recall_score

from idslab.course.exercises import Answer, close, expect


def recall(answer: Answer, rng: np.random.Generator) -> None:
    truth, predicted = rng.choice(["Normal", "DoS", "Probe"], (2, 200), p=[0.6, 0.3, 0.1])
    name = str(rng.choice(["DoS", "Probe"]))
    found = answer(truth, predicted, name)
    if not close(found, recall_score(truth == name, predicted == name)):
        expect(
            not close(found, precision_score(truth == name, predicted == name)),
            "That is the precision. Divide by the flows that truly belong to the class.",
        )
        expect(False, "Among the flows whose true class is `name`, what share was predicted so?")
