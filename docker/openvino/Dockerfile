# For the OpenVINO provider. ortbuild fetches OpenVINO itself, and the lock pins it, so the image holds only a compiler
# and the OpenCL headers that the provider includes.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages opencl-headers
