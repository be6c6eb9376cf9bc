"""MLP-AS: a flow drawn as an image, SmallAlexNet (A), selective-kernel attention (S), an MLP."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from idslab.errors import IdslabError, unknown
from idslab.models.mlp import LightweightMLP
from idslab.models.torch_classifier import TorchClassifier

VARIANTS = ("MLP", "A", "S", "AS")


@dataclass(frozen=True)
class Geometry:
    """The sizes of the network."""

    image: int  # the side that the grid of features is stretched to
    widths: tuple[int, int, int]  # channels after each convolution
    pooled: int  # the side of the last feature map
    kernels: tuple[int, ...]  # one for each branch of the attention
    dense: tuple[int, int]
    batch_size: int


# The paper gives 224, three convolutions and 256 x 6 x 6. The other sizes are ours.
GEOMETRIES = {
    "class": Geometry(14, (16, 32, 32), 2, (1, 3), (128, 64), batch_size=128),
    "paper": Geometry(224, (64, 128, 256), 6, (1, 3, 5, 7), (128, 64), batch_size=8),
}


class ToImage(nn.Module):
    """(rows, features) -> (rows, 3, size, size): pad to a square, stretch, copy to 3 channels.

    Written out in lesson 3, as `to_image`.
    """

    def __init__(self, n_features: int, size: int | None = None) -> None:
        super().__init__()
        self.side = math.isqrt(n_features - 1) + 1
        self.size = max(size or 0, self.side)  # shrinking a wide table would lose features

    def forward(self, x: Tensor) -> Tensor:
        grid = F.pad(x, (0, self.side**2 - x.shape[1])).view(-1, 1, self.side, self.side)
        image = F.interpolate(grid, size=self.size, mode="bilinear").expand(-1, 3, -1, -1)
        return image.contiguous(memory_format=torch.channels_last)  # faster convolutions on a CPU


class SmallAlexNet(nn.Sequential):
    """(rows, 3, size, size) -> (rows, widths[-1], pooled, pooled).

    Written out in lesson 3, as `alexnet`.
    """

    def __init__(self, widths: Sequence[int] = (16, 32, 32), pooled: int = 2) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in zip([3, *widths], widths, strict=False):
            convolution = nn.Conv2d(inputs, outputs, kernel_size=3, padding=1)
            # ReLU and max pooling commute, and pooling first leaves the ReLU a quarter of the work.
            layers += [convolution, nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()]
        super().__init__(*layers, nn.AdaptiveAvgPool2d(pooled))


class SKAttention(nn.Module):
    """Blend convolutions of several kernel sizes, channel by channel. The shape is unchanged.

    Written out in lesson 3, as `SK`.
    """

    def __init__(self, channels: int, kernels: Sequence[int] = (1, 3), reduction: int = 16) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, channels, kernel, padding=kernel // 2),
                nn.BatchNorm2d(channels),
                nn.ReLU(),
            )
            for kernel in kernels
        )
        units = max(32, channels // reduction)
        self.squeeze = nn.Linear(channels, units)
        self.score = nn.Linear(units, len(kernels) * channels)

    def split(self, x: Tensor) -> Tensor:
        """(rows, channels, h, w) -> each branch's view of it, (rows, branches, channels, h, w)."""
        return torch.stack([branch(x) for branch in self.branches], dim=1)

    def select(self, views: Tensor) -> Tensor:
        """Weigh the branches, shape (rows, branches, channels). They sum to 1 in each channel."""
        summary = views.sum(dim=1).mean(dim=(2, 3))
        return self.score(self.squeeze(summary)).view(views.shape[:3]).softmax(dim=1)

    def forward(self, x: Tensor) -> Tensor:
        views = self.split(x)
        return (self.select(views)[..., None, None] * views).sum(dim=1)


class MLPAS(nn.Module):
    """(rows, features) -> logits (rows, classes), with the parts that `variant` names."""

    def __init__(
        self, n_features: int, n_classes: int, variant: str = "AS", geometry: str = "class"
    ) -> None:
        super().__init__()
        if variant not in VARIANTS:
            raise unknown("variant", variant, VARIANTS)
        sizes = _geometry(geometry)
        self.extract: nn.Module = nn.Identity()
        channels, side = n_features, 1
        if "A" in variant:
            alexnet = SmallAlexNet(sizes.widths, sizes.pooled)
            self.extract = nn.Sequential(ToImage(n_features, sizes.image), alexnet)
            channels, side = sizes.widths[-1], sizes.pooled
        elif "S" in variant:
            # The paper doesn't describe MLP-S. We attend to the grid itself, at 2 x 2 or more
            # so that BatchNorm has several values even in a batch of one row.
            self.extract = grid = ToImage(n_features, 2)
            channels, side = 3, grid.size
        self.attend = SKAttention(channels, sizes.kernels) if "S" in variant else nn.Identity()
        dense = (64, 64) if variant == "MLP" else sizes.dense
        self.dense = LightweightMLP(channels * side**2, n_classes, dense)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.attend(self.extract(x)).flatten(start_dim=1))


@dataclass(eq=False, repr=False)
class MLPASClassifier(TorchClassifier):
    """MLP-AS and its ablations. See `TorchClassifier` for the shared settings.

    Args:
        variant: "MLP" (dense layers only), "A" (with convolutions), "S" (with attention), "AS".
        geometry: "class" works on 14 x 14 images; "paper" on 224 x 224, thousands of times slower.
        batch_size: By default 128, or 8 at 224 x 224, where 128 would need gigabytes.
    """

    variant: str = "AS"
    geometry: str = "class"
    epochs: int = 10
    batch_size: Any = None
    learning_rate: float = 0.001
    class_weight: Any = None
    validation_fraction: float = 0.0
    patience: int = 10
    device: str = "auto"
    random_state: Any = None
    balance: str | None = None

    def _batch_size(self) -> int:
        return _geometry(self.geometry).batch_size if self.batch_size is None else self.batch_size

    def _build(self, n_features: int, n_classes: int) -> nn.Module:
        return MLPAS(n_features, n_classes, self.variant, self.geometry)

    def attention(self, X: Any) -> np.ndarray:
        """Return the weight given to each kernel size, shape (rows, kernels, channels)."""
        if "S" not in self.variant:
            raise IdslabError(f"Variant {self.variant!r} has no attention: use 'S' or 'AS'.")

        def weights(batch: Tensor) -> Tensor:
            attend = self.network_.attend
            return attend.select(attend.split(self.network_.extract(batch)))

        return self._apply(weights, X)


def _geometry(name: str) -> Geometry:
    if name not in GEOMETRIES:
        raise unknown("geometry", name, GEOMETRIES)
    return GEOMETRIES[name]
