description: A small wheel of the newest release for a Raspberry Pi 4, with the operators of the example classifier
extends: cpu-latest
target: rpi4
models: [../examples/classifier/stripes.onnx]
runtime:
  source:
    operators: models
exclude_modules: [onnxruntime.transformers, onnxruntime.quantization, onnxruntime.tools]
outputs: [wheel]
