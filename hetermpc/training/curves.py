"""The picture of a training: its loss and its validation perplexity."""

from pathlib import Path

from hetermpc.data_loaders.io.writing import replacing
from hetermpc.training.checkpoint import State


def draw_curves(state: State, path: Path) -> None:
    from matplotlib.figure import Figure  # not pyplot, which would choose a backend for the user's whole program

    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.15, top=0.9, wspace=0.2)
    loss, perplexity = figure.subplots(1, 2, sharex=True)
    steps = [entry["step"] for entry in state.history]
    loss.plot([step for step, _ in state.curve], [value for _, value in state.curve], color="#9db7d5", linewidth=1)
    loss.plot(steps, [entry["train_loss"] for entry in state.history], "o", color="#1f4e8c")
    loss.set(title="Training loss for each token", xlabel="Step")
    perplexity.set(title="Validation perplexity", xlabel="Step")
    if state.best_perplexity is None:
        perplexity.text(0.5, 0.5, "no validation split", ha="center", transform=perplexity.transAxes)
    else:
        perplexity.plot(steps, [entry["valid_perplexity"] for entry in state.history], "o-", color="#1f4e8c")
        perplexity.plot(state.best_step, state.best_perplexity, "*", color="#c2410c", markersize=14)
        perplexity.set_title(f"Validation perplexity (kept at the star: {state.best_perplexity:.4g})")
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)
