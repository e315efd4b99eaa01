"""Text in, numbers out. Nothing here imports torch."""

PROFILES = ("default", "hetermpc")
EXTRA_SCORES = ("meteor_1_5", "similarity")  # slow ones, computed when asked for
