# The base has OpenVINO with its headers. ortbuild sets each argument for the release, unless the recipe does.
ARG BASE=openvino/ubuntu22_dev:2024.6.0
FROM ${BASE}

USER root
# A major version, where the base's own compiler is too old.
ARG GCC=
COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages

ENV OpenVINO_DIR=/opt/intel/openvino/runtime/cmake
