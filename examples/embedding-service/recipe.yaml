description: Sentence embeddings over HTTP
target: linux-x86_64
models: minilm/onnx/model_quantized.onnx
runtime:
  pip: onnxruntime==1.32.0
outputs: []
bundle:
  name: embedding-service
  project: .
  files: [minilm/tokenizer.json]
  test: [--self-test]
  format: oci
