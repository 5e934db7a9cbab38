"""Packages from apt repositories."""
