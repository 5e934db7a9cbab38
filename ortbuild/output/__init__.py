"""The output folder: its manifest, which of its files are ours, and how it is replaced."""
