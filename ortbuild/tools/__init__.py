"""The commands that are no part of a build: doctor, bench, matrix and index."""
