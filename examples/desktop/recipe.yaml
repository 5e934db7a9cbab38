description: Ranks sentences by meaning
target: [linux-x86_64, windows-x64]
models: minilm/onnx/model_quantized.onnx
runtime:
  pip: onnxruntime==1.32.0
outputs: []
bundle:
  name: sentence-search
  entry: main.py
  requirements: [PySide6, tokenizers>=1]
  files: [minilm/tokenizer.json]
  console: false
  test: [--self-test]
