"""Training: the run folder's life, the loop, the optimizer and checkpoints."""
