"""One module for each format. Each has a function of (files, reading) that yields conversations."""
