"""Layers that know nothing of conversations.

Shape letters: N packed tokens or nodes, S sequences, R responses, E edges, D model width, V vocabulary,
H heads, C head width, and for padded attention G rows of Q queries and K keys.
"""
