"""Fetches a build's inputs into the store: wheels, conda and Debian packages, git trees, archives and images."""
