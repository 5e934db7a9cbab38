"""The proof: install the artifact on or as the target, run the models, and compare with a reference."""
