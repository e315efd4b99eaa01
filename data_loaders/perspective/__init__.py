"""Situations, and the verdicts that authors gave on them."""
