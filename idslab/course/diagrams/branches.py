"""The neural network of lab 3, in which the attention is a part that can be swapped."""

from idslab.course.diagrams.drawing import Canvas
from idslab.evaluation.plots import BLUE, GREEN, GREY, ORANGE


def swappable_attention() -> None:
    """Draw the convolutions, the branches and the attention, with the shapes for one flow."""
    canvas = Canvas("The neural network that you will build, with shapes for one flow", 9, 3.7)
    canvas.box(0.45, 2.2, 0.8, 0.6, "Image\n1 × 9 × 9")
    canvas.arrow((0.85, 2.2), (1.1, 2.2))
    canvas.box(1.7, 2.2, 1.2, 0.8, "Stage 1\nConvolutions\n8 × 5 × 5", BLUE)

    frame = [(2.45, 0.1), (7.7, 0.1), (7.7, 3.6), (2.45, 3.6), (2.45, 0.1)]
    canvas.line(*frame, colour=GREEN, linestyle="--")
    canvas.text(7.6, 3.4, "Stage 3: the selective-kernel block", ha="right", weight="bold")
    for y, kernel in [(2.9, 1), (2.2, 3), (1.5, 5)]:
        canvas.arrow((2.3, 2.2), (2.6, 2.2), (2.6, y), (2.85, y))
        canvas.box(3.5, y, 1.3, 0.5, f"{kernel} × {kernel} convolution\nbatch norm, ReLU", GREEN)
        canvas.arrow((4.15, y), (4.35, y), (4.35, 2.2), (4.6, 2.2))
    canvas.box(5.2, 2.2, 1.2, 0.6, "Views\n3 × 8 × 5 × 5", GREEN)
    canvas.arrow((5.8, 2.2), (6.35, 2.2))
    canvas.box(6.95, 2.2, 1.2, 0.6, "Weighted sum\n8 × 5 × 5", GREEN)

    canvas.arrow((5.2, 1.9), (5.2, 1.1))
    canvas.box(5.2, 0.7, 1.6, 0.8, "Stage 2\nAttention\n(or equal weights)", ORANGE)
    canvas.arrow((6.0, 0.7), (6.95, 0.7), (6.95, 1.9), colour=ORANGE)
    canvas.text(6.55, 0.52, "weights, 3 × 8")

    canvas.arrow((7.55, 2.2), (7.95, 2.2))
    canvas.box(8.45, 2.2, 1.0, 0.8, "Flatten,\nlinear layer\n6 logits", GREY)
