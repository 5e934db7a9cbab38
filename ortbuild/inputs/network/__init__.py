"""Downloading, with the user's settings."""
