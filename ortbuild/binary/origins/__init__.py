"""Whose code a file holds, and under which licence."""
