runtime:
  pip: onnxruntime==1.32.0
outputs: []
models: resnet18.onnx
bundle: {name: tk, entry: main.py, test: []}
