"""Leaving out what an app cannot reach."""
