# The images that the shipped builders start from. Their tags were read in the sources that each row names.

# `gcc` lists the compilers that a system packages, with its default first. All of them use its own libstdc++.
# Whatever they link needs at least `oldest_glibc`, so an older target is refused before the image is pulled.
systems:
  ubuntu20: {name: Ubuntu 20.04, glibc: "2.31", oldest_glibc: "2.29", gcc: [9, 10], source: its packages}
  ubuntu22: {name: Ubuntu 22.04, glibc: "2.35", oldest_glibc: "2.34", gcc: [11, 12], source: its packages}
  ubuntu24: {name: Ubuntu 24.04, glibc: "2.39", oldest_glibc: "2.38", gcc: [13, 14], source: its packages}

# The oldest GCC for an architecture or a provider, from a series on. `tree_changes` in compatibility.yaml has the rest.
oldest_gcc:
  - {from: "1.17", arch: aarch64, gcc: 10, source: "jetson-containers; 1.21.0's CMake asks for +bf16"}
  - {from: "1.23", provider: openvino, gcc: 13, source: "microsoft/onnxruntime issue 26936; the 1.23.0 wheel is the first to use <format>"}

# For a target that states no CUDA, or only this major version.
usual_cuda: {version: "12.6", source: the defaults of the cuda and jetson Dockerfiles}

# By builder, with the oldest CUDA first.
cuda_bases:
  cuda:
    - {cuda: "11.8", cudnn: 8, system: ubuntu22, image: "nvidia/cuda:11.8.0-cudnn8-devel-ubuntu22.04", source: ONNX Runtime's Dockerfiles}
    - {cuda: "12.2", cudnn: 8, system: ubuntu22, image: "nvidia/cuda:12.2.2-cudnn8-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "12.4", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "12.5", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:12.5.1-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "12.6", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:12.6.3-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "12.8", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:12.8.1-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "12.9", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:12.9.1-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "13.0", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:13.0.2-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "13.1", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:13.1.1-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
    - {cuda: "13.2", cudnn: 9, system: ubuntu22, image: "nvidia/cuda:13.2.1-cudnn-devel-ubuntu22.04", source: public Dockerfiles}
  jetson:
    - {cuda: "11.4", cudnn: 8, system: ubuntu20, image: "nvcr.io/nvidia/l4t-jetpack:r35.4.1", source: "JetPack 5.1.2, in public Dockerfiles"}
    - {cuda: "12.2", cudnn: 8, system: ubuntu22, image: "nvcr.io/nvidia/l4t-jetpack:r36.3.0", source: "JetPack 6.0, in public Dockerfiles"}
    - {cuda: "12.6", cudnn: 9, system: ubuntu22, image: "nvcr.io/nvidia/l4t-jetpack:r36.4.0", source: "JetPack 6.1, in public Dockerfiles"}
    # NVIDIA publishes no image of JetPack 7, so its packages are installed from one of `jetson_suites` in compatibility.yaml.
    - {cuda: "13.0", cudnn: 9, system: ubuntu24, image: "ubuntu:24.04", installs_jetpack: true, source: "JetPack 7.1, in public scripts"}
    - {cuda: "13.2", cudnn: 9, system: ubuntu24, image: "ubuntu:24.04", installs_jetpack: true, source: "JetPack 7.2, in public Dockerfiles"}

# For a target that states no TensorRT, by the major version of its CUDA.
usual_tensorrt:
  source: the package versions in public Dockerfiles
  by_cuda: {11: "10.8", 12: "10.7", 13: "10.14"}

openvino:
  source: ONNX Runtime's Dockerfile.openvino compiles in the runtime image, which has the headers
  # A wheel loads only the OpenVINO that it was linked with, and the shipped recipe's target has the default's 2024.6.
  default_up_to: "1.21"
  repositories: {ubuntu22: openvino/ubuntu22_runtime, ubuntu24: openvino/ubuntu24_runtime}

# A cross compiler must not be older than the libstdc++ headers of the sysroot. Other Debian releases get the default.
cross_bases:
  source: Docker's official Debian images
  by_sysroot: {trixie: "debian:trixie-slim"}
