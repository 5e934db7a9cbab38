# CPU wheels for any Linux with glibc 2.28. The default base is cibuildwheel's pin for the engine's architecture.
ARG BASE=manylinux_2_28
FROM ${BASE}

COPY install-packages /usr/local/bin/
RUN sh /usr/local/bin/install-packages
