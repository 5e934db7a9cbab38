# CUDA, cuDNN and TensorRT on x86-64. The base brings the first two, and NVIDIA's package repository.
# ortbuild sets each argument for the target, unless the recipe does.
ARG BASE=nvidia/cuda:12.6.3-cudnn-devel-ubuntu22.04
FROM ${BASE}

# A major version, where the base's own compiler is too old.
ARG GCC=
COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages

# A package version, or its start. Empty leaves TensorRT out.
ARG TENSORRT=10.7
COPY cuda/install-tensorrt /usr/local/bin/
RUN [ -z "${TENSORRT}" ] || sh /usr/local/bin/install-tensorrt "${TENSORRT}"

ENV CUDA_HOME=/usr/local/cuda CUDNN_HOME=/usr TENSORRT_HOME=/usr
