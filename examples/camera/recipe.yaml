description: Names what the camera sees
target: rpi4
models: resnet18.onnx
runtime:
  pip: onnxruntime==1.32.0
outputs: []
bundle:
  name: camera-classifier
  entry: main.py
  requirements: [opencv-python-headless]
  files: [labels.txt]
  test: [--self-test]
  format: deb
  version: "1.0"
  service: [--source, "0"]
