"""A static package index (PEP 503), with hashes and with each wheel's metadata beside it (PEP 658)."""
