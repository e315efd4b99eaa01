"""The picture of a training: its loss, and the validation score that chose its weights."""

from pathlib import Path

from hetermpc.data_loaders.io.writing import replacing
from hetermpc.training.state import State


def draw_curves(state: State, path: Path) -> None:
    """Save both curves as one PNG."""
    from matplotlib.figure import Figure  # not pyplot, which would choose a backend for the user's whole program

    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.15, top=0.9, wspace=0.2)
    training, validation = figure.subplots(1, 2, sharex=True)
    steps = [entry["step"] for entry in state.history]
    training.plot([step for step, _ in state.curve], [loss for _, loss in state.curve], color="#9db7d5", linewidth=1)
    training.plot(steps, [entry["train_loss"] for entry in state.history], "o", color="#1f4e8c")
    training.set(title="Training loss for each token", xlabel="Step")
    if state.best_verdict_loss is None:
        title, score, best = "Validation perplexity", "valid_perplexity", state.best_perplexity
    else:
        title, score, best = "Validation verdict loss", "valid_verdict_loss", state.best_verdict_loss
    validation.set(title=title, xlabel="Step")
    if best is None:
        validation.text(0.5, 0.5, "no validation split", ha="center", transform=validation.transAxes)
    else:
        validation.plot(steps, [entry.get(score) for entry in state.history], "o-", color="#1f4e8c")
        validation.plot(state.best_step, best, "*", color="#c2410c", markersize=14)
        validation.set_title(f"{title} (kept at the star: {best:.4g})")
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)
