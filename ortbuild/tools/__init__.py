"""The commands that are no part of a build: compare, doctor, bench, matrix and index."""
