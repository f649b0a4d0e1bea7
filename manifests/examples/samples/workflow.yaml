# Finds samples, measures the share of G and C in each, merges the results into a table, and drops
# outliers until the mean settles. It needs template.yaml; docs/guides/samples.md goes through it.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: samples}
spec:
  params: {count: 1000, hang: ""}
  defaults: {image: "localhost/samples:1", warm: true}
  workspace: {size: 100Mi}
  steps:
  - name: find
    inputs: {COUNT: params.count}
    script: |
      cd /workspace
      # This stands in for a sequencer: it makes a sample of every ten reads.
      zcat /usr/share/doc/seqkit-examples/tests/Illimina1.8.fq.gz | head -n $((COUNT * 40)) |
        split --lines=40 --numeric-suffixes --suffix-length=3 --additional-suffix=.fq - s
      for file in *.fq; do echo "samples[]=${file%.fq}"; done > "$PAWL_OUTPUT"
    outputs: {samples: list}

  - name: quality
    uses: cluster/read-quality
    with: {samples: steps.find.outputs.samples, hang: params.hang}

  - name: merge
    inputFiles:
      rows: join(steps.quality.outputs.rows, '\n')
    script: |
      { echo sample,bases,gc; sort /pawl/inputs/rows; } > /pawl/outputs/table
    outputs: {table: file}

  # Each turn keeps the samples within 2.5 standard deviations of the last turn's mean.
  - name: clip
    repeat: {until: outputs.kept == previous.kept, limit: 20}
    inputs:
      MEAN: previous.mean ?? 50
      DEVIATION: previous.deviation ?? 50
    inputFiles: {table: steps.merge.outputs.table}
    script: |
      awk -F, -v mean="$MEAN" -v deviation="$DEVIATION" '
        NR > 1 && ($3 - mean) ^ 2 <= (2.5 * deviation) ^ 2 { n++; sum += $3; squares += $3 ^ 2 }
        END {
          printf "kept=%d\nmean=%.4f\n", n, sum / n
          printf "deviation=%.4f\n", sqrt(squares / n - (sum / n) ^ 2)
        }' /pawl/inputs/table > "$PAWL_OUTPUT"
    outputs: {kept: int, mean: number, deviation: number}

  outputs:
    table: steps.merge.outputs.table
    kept: steps.clip.outputs.kept
    gc: steps.clip.outputs.mean
