description: The same with TensorRT 10 in front of CUDA
extends: cuda-source
target: {tensorrt: 10.7}
providers: [tensorrt, cuda]
image: cuda
