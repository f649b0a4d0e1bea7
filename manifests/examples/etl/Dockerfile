FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends jq sqlite3 \
 && rm -rf /var/lib/apt/lists/*
USER 65532:65532
