# CUDA, cuDNN and TensorRT on x86-64. The base brings the first two, and NVIDIA's package repository.
ARG BASE=nvidia/cuda:12.6.3-cudnn-devel-ubuntu22.04
FROM ${BASE}

# A package version, whose CUDA must be the base's. Empty leaves TensorRT out.
ARG TENSORRT=10.7.0.23-1+cuda12.6

COPY install-packages /usr/local/bin/
RUN set --; \
    if [ -n "${TENSORRT}" ]; then \
        major="${TENSORRT%%.*}"; \
        for name in "libnvinfer${major}" "libnvinfer-plugin${major}" "libnvonnxparsers${major}" \
            libnvinfer-headers-dev libnvinfer-headers-plugin-dev libnvinfer-dev libnvinfer-plugin-dev \
            libnvonnxparsers-dev; do \
            set -- "$@" "${name}=${TENSORRT}"; \
        done; \
    fi; \
    sh /usr/local/bin/install-packages "$@"

ENV CUDA_HOME=/usr/local/cuda CUDNN_HOME=/usr TENSORRT_HOME=/usr
