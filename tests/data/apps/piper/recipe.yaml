runtime:
  pip: onnxruntime==1.32.0
outputs: []
models: voice.onnx
bundle: {name: piper, entry: main.py, requirements: piper-tts==1.8.0, files: voice.onnx.json, test: []}
