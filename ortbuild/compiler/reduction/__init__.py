"""Leaving out the operators, types and schemas that the models do not need."""
