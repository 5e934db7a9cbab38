"""Reading and writing archives and wheels."""
