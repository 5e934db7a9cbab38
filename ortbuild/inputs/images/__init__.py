"""Container images, and the engine that holds them."""
