"""Studies of stores and runs: scores, comparisons, probes, ratings and case studies."""
