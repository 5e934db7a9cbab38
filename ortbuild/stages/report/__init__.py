"""The report stage: describe the artifacts of a build, and publish its output folder."""
