"""From the user's paths and options to the files of each format."""
