"""`idslab train`'s recipe and its rivals: held-out scores, and the share of each capture flagged.

Each is trained on the corrected CICIDS2017's columns that a capture has too. It needs real data.
"""

import numpy as np
import pandas as pd

import idslab
from idslab.data import catalogue
from idslab.data.captures import capture_files
from idslab.data.repeats import copies
from idslab.data.splits import TEST
from idslab.evaluation import scores
from idslab_tools.commands.train import recipe

CHANGES = {
    "default": {},
    "constant rate": {"model__anneal": False},
    "ramps": {"scaling": "ramps"},
}


def main() -> None:
    captures = {name: idslab.read(path) for name, path in capture_files("real").items()}
    ordinary = [name for name, x in catalogue.captures().items() if x.kind == "ordinary"]
    flows = idslab.load("cicids2017-corrected")
    features = flows.features[[name for name in flows.features if name in captures["one-page"]]]
    rows = {}
    for seed in range(5):
        is_test = idslab.split(features, flows.labels, seed=seed) == TEST
        repeats = flows.repeats[~is_test]
        shown = int(copies(repeats, len(repeats)).sum())
        for title, changes in CHANGES.items():
            detector = recipe("mlp", shown, None, seed).set_params(**changes)
            detector.fit(features[~is_test], flows.labels[~is_test], repeats=repeats)
            row = scores.summary(flows.labels[is_test], detector.predict(features[is_test]))
            alarms = {name: detector.predict(x) != "Benign" for name, x in captures.items()}
            alarms["ordinary"] = np.concatenate([alarms.pop(name) for name in ordinary])
            rows[title, seed] = row | {name: alarm.mean() for name, alarm in alarms.items()}
    print(pd.DataFrame(rows).T.sort_index().round(3).to_string())


if __name__ == "__main__":
    main()
