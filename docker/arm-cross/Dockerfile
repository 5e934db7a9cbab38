# Cross compilers for 64-bit and 32-bit Arm. The target's libraries come from ortbuild's pinned sysroot.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages g++-aarch64-linux-gnu g++-arm-linux-gnueabihf
