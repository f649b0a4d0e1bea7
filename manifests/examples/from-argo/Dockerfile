# The data is the IANA time zone database, which is in the public domain. zdump comes with Debian.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends jq tzdata \
    && rm -rf /var/lib/apt/lists/*
USER 65532:65532
