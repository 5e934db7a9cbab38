description: A wheel for a Jetson Orin with JetPack 6, with TensorRT in front of CUDA
extends: cpu-source
target: jetpack6
providers: [tensorrt, cuda]
image: jetson
outputs: [wheel]
