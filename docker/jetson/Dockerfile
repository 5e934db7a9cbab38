# JetPack's CUDA, cuDNN and TensorRT with their headers, on a Jetson or any other aarch64 machine.
# ortbuild sets BASE, GCC, JETPACK_SUITE and JETPACK_CUDA for the target, unless the recipe does.
ARG BASE=nvcr.io/nvidia/l4t-jetpack:r36.4.0
FROM ${BASE}

# A major version, where the base's own compiler is too old.
ARG GCC=
COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages

# JetPack 7 has no image. Its packages come from a suite of this repository, such as r39.2 with CUDA 13.2.
ARG JETPACK_REPOSITORY=https://repo.download.nvidia.com/jetson
ARG JETPACK_SUITE=
ARG JETPACK_CUDA=
COPY jetson/install-jetpack /usr/local/bin/
RUN [ -z "${JETPACK_SUITE}" ] || \
    sh /usr/local/bin/install-jetpack "${JETPACK_REPOSITORY}" "${JETPACK_SUITE}" "${JETPACK_CUDA}"

ENV CUDA_HOME=/usr/local/cuda CUDNN_HOME=/usr/lib/aarch64-linux-gnu TENSORRT_HOME=/usr/lib/aarch64-linux-gnu
