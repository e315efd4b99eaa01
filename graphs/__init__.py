"""The graph schema, conversations to DGL heterographs, the store and batching."""
