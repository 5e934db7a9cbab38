"""The proof of a bundle's app."""
