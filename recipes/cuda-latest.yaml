description: A CUDA 13 wheel of the newest release, for Ubuntu 22.04 and later
extends: cpu-latest
target:
  base: linux-x86_64
  name: cuda13
  glibc: 2.35
  glibcxx: 3.4.30
  cxxabi: 1.3.13
  cuda: 13.0
  cudnn: 9
  cuda_architectures: [75, 80, 86, 89, 90, 120]  # each one adds to the compile: keep those that you have
providers: [cuda]
image: {name: cuda, args: {TENSORRT: ""}}
outputs: [wheel]
