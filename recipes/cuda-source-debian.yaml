description: A small CUDA wheel for one GPU, from package mirrors alone, with no CUDA installed
extends: cpu-source-debian
target: {base: host, cuda: 12.6, cudnn: 9, cuda_architectures: [86]}
providers: [cuda]
models: [../examples/classifier/stripes.onnx]
runtime:
  source:
    written_for: 1.21.0
    sdks: fetched
    operators: models
    # Their CUDA code is most of the compile. Transformer models need them: remove this line for those.
    defines: {onnxruntime_DISABLE_CONTRIB_OPS: ON}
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
