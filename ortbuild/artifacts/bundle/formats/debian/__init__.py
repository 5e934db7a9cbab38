"""The parts of `format: deb`."""
