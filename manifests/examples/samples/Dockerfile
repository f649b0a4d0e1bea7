# seqtk, and 10,000 Illumina reads from the tests of SeqKit (Wei Shen, MIT licence).
FROM debian:bookworm-slim
# The reads are among the package's documents, which a slim image leaves out unless it is told.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends seqtk seqkit-examples \
      --option 'Dpkg::Options::=--path-include=/usr/share/doc/seqkit-examples/*/Illimina1.8.fq.gz' \
 && rm -rf /var/lib/apt/lists/*
USER 65532:65532
