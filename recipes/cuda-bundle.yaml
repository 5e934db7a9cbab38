description: The example classifier as an app that carries CUDA 12 and cuDNN, and needs only NVIDIA's driver
extends: linux-bundle
providers: [cuda]
runtime:
  pip: onnxruntime-gpu==1.23.2
gpu_libraries: bundled
