"""The app's own code, files and models."""
