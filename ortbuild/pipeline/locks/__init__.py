"""Whether a lock still stands for what its recipe asks for."""
