description: A small wheel that carries OpenVINO, from package mirrors alone
extends: cpu-source-debian
providers: [openvino]
models: [../examples/classifier/stripes.onnx]
runtime:
  source:
    sdks: fetched
    operators: models
outputs: [wheel]
