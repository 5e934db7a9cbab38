"""Sentence embeddings over HTTP."""
