# One image is the compilers, the database and the Git server.
FROM debian:bookworm-slim
# The package's own database and its just-in-time compiler would add 180 MB, and neither is used.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        curl gcc git jq libc6-dev libpq-dev make openssl postgresql-15 tcc \
    && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/15 /usr/lib/postgresql/15/lib/llvmjit* \
        /usr/lib/*/libLLVM* /usr/lib/*/libz3* \
    && useradd --create-home --uid 1000 ci
ENV PATH=/usr/lib/postgresql/15/bin:$PATH
USER 1000
