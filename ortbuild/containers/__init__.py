"""Builds in a container. ortbuild fetches outside, runs itself inside with no network, and proves outside."""
