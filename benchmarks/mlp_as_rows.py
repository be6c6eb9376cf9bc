"""Rows a second that MLP-AS trains in both geometries, beside the plain MLP, on one thread."""

import numpy as np
import torch
from common import side_by_side

import idslab

SIDES = {("MLP", "class"): 12_800, ("AS", "class"): 12_800, ("AS", "paper"): 24}


def main() -> None:
    torch.set_num_threads(1)
    X = np.random.default_rng(0).random((12_800, 49))  # simulated: speed depends on shapes alone
    y = np.arange(len(X)) % 7

    def epoch(side: tuple[str, str]) -> None:
        idslab.MLPASClassifier(*side, epochs=1).fit(X[: SIDES[side]], y[: SIDES[side]])

    seconds = side_by_side({side: lambda side=side: epoch(side) for side in SIDES}, rounds=3)
    rates = {side: rows / seconds[side] for side, rows in SIDES.items()}
    for side, rate in rates.items():
        print(
            f"{side}: {rate:,.1f} rows a second, {rates['MLP', 'class'] / rate:,.0f} times the MLP"
        )


if __name__ == "__main__":
    main()
