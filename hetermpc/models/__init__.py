"""From examples to logits: tokens, each variant's input, batches and the network."""
