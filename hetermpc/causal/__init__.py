"""The graph on a causal language model, which runs on Transformers' own modules.

`transcript` writes an example as segments of text, and `forest` merges the transcripts of a batch where they begin
alike. `passes` lays their tokens out for `attention`, which takes the place of the model's own. `graph` runs at the
middle layer. `network` and `batch` put these together for training and for inference.

Shape letters, beside those of `hetermpc.nn`: S segments, M segments on the longest path, L layers.
"""
