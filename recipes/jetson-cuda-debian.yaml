description: A small CUDA wheel for JetPack 6, with the example classifier's operators, from package mirrors alone
extends: cpu-source-debian
target: jetpack6
providers: [cuda]
models: [../examples/classifier/stripes.onnx]
runtime:
  source:
    written_for: 1.21.0
    operators: models
    dependencies:
      cutlass:
        pypi: nvidia-cutlass==3.5.1.0
        sha256: cb90ec9fec86504c1602175fa8a96756e9502884b6aac62a03f814e6b1bb35f1
        subdir: cutlass_library/source
      cudnn_frontend:
        pypi: nvidia-cudnn-frontend==1.7.0
        sha256: e7c4acc44d79cfbdc7ac400c70251e45cdde6b4d45835874053bbb3e7460ee01
        overlay: debian/cudnn_frontend
outputs: [wheel]
