description: The published CPU wheel, trimmed and proven on this machine
target: host
runtime:
  pip: onnxruntime==1.23.2
  pythons: {"3.14": onnxruntime==1.24.4} # 1.23.2 has no wheel for it
exclude_modules: [onnxruntime.transformers, onnxruntime.quantization, onnxruntime.tools]
