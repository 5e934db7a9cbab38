"""Describing the artifacts of a build: the pages, the SBOM and the summary."""
