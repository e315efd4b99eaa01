"""The choices that the analysis commands offer."""

PROBES = ("persona", "history", "author", "parent", "addressee")
SWEEP_COUNTS = (5, 10, 15, 20, 25, 30)  # Plepi et al.'s table 2
TABLE_FORMATS = ("terminal", "markdown", "csv", "latex")
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
ANNOTATOR = "google/flan-t5-base"
