description: A CUDA 12 wheel for Ubuntu 22.04 and later, from upstream's tag
extends: cpu-source
target:
  base: linux-x86_64
  name: cuda12
  glibc: 2.35
  glibcxx: 3.4.30
  cxxabi: 1.3.13
  cuda: 12.6
  cudnn: 9
  cuda_architectures: [75, 80, 86, 89, 90]  # each one adds to the compile: keep those that you have
providers: [cuda]
image: {name: cuda, args: {TENSORRT: ""}}
outputs: [wheel]
