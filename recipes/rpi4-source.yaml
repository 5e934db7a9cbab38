description: A small wheel for a Raspberry Pi 4, cross-compiled with the operators of the example classifier
extends: cpu-source-debian
target: rpi4
models: [../examples/classifier/stripes.onnx]
runtime:
  source:
    written_for: 1.21.0
    operators: models
    patches: [patches/1.21.0-armv8.0.patch]
exclude_modules: [onnxruntime.transformers, onnxruntime.quantization, onnxruntime.tools]
outputs: [wheel]
