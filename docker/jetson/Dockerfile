# JetPack 6, on a Jetson or any other aarch64 machine. The base has CUDA, cuDNN and TensorRT with their headers.
ARG BASE=nvcr.io/nvidia/l4t-jetpack:r36.4.0
FROM ${BASE}

COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages

ENV CUDA_HOME=/usr/local/cuda CUDNN_HOME=/usr/lib/aarch64-linux-gnu TENSORRT_HOME=/usr/lib/aarch64-linux-gnu
