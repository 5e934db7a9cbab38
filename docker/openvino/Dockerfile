# The base has OpenVINO with its headers.
ARG BASE=openvino/ubuntu22_dev:2024.6.0
FROM ${BASE}

USER root
COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages

ENV OpenVINO_DIR=/opt/intel/openvino/runtime/cmake
