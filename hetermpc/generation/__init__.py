"""Batched, cached decoding."""
