FROM debian:bookworm-slim
# Debian's SciPy brings a C++ compiler and its headers, which no step uses. libblas-dev stands in
# for the far larger OpenBLAS.
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-sklearn python3-matplotlib libblas-dev \
    && rm -rf /var/lib/apt/lists/* /usr/include /usr/lib/gcc
USER 65532:65532
