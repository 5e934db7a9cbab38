"""Judging a model's outputs, and finding out why they are off."""
