"""A wheel of ONNX Runtime, for each of the recipe's Pythons."""
