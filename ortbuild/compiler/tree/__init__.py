"""ONNX Runtime's source tree: what it says about itself, its dependencies, and the copy that is compiled."""
