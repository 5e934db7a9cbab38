# A test may put commands here. They run between the two compiles.
