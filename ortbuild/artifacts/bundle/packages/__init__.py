"""The packages that an app requires."""
