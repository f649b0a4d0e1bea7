# Trims, filters and measures each sample, which is the file NAME.fq in the caller's workspace.
# Runs in any namespace can use it, as `cluster/read-quality`.
apiVersion: pawl.dev/v1
kind: ClusterStepTemplate
metadata: {name: read-quality}
spec:
  requiredParams: [samples]
  params:
    minLength: 100
    hang: ""   # to practise a restart: the first attempt to filter this sample never ends
  step:
    # One child run takes all samples, so that they share its few warm pods.
    workflow:
      defaults: {image: "localhost/samples:1", warm: true}
      steps:
      - name: trim
        forEach: {itemsFrom: params.samples, parallelism: 4}
        inputs: {SAMPLE: item}
        script: |
          echo "trimming $SAMPLE"
          seqtk trimfq "/workspace/$SAMPLE.fq" > /pawl/outputs/reads
        outputs: {reads: file}

      - name: filter
        forEach: {itemsFrom: params.samples, parallelism: 4}
        inputs:
          SAMPLE: item
          MIN_LENGTH: params.minLength
          HANGS: item == params.hang and attempt == 1
        inputFiles: {reads: "steps.trim.outputs.reads[index]"}
        script: |
          echo "filtering $SAMPLE"
          if $HANGS; then sleep infinity; fi
          # Drops the short reads, and masks the bases of a quality under 20.
          seqtk seq -L "$MIN_LENGTH" -q 20 -n N /pawl/inputs/reads > /pawl/outputs/reads
        outputs: {reads: file}

      - name: measure
        forEach: {itemsFrom: params.samples, parallelism: 4}
        inputs: {SAMPLE: item}
        inputFiles: {reads: "steps.filter.outputs.reads[index]"}
        script: |
          # Each read's counts of A, C, G and T are the columns 3 to 6.
          seqtk comp /pawl/inputs/reads | awk -v sample="$SAMPLE" '
            { bases += $3 + $4 + $5 + $6; gc += $4 + $5 }
            END {
              if (!bases) { print sample " has no bases left" > "/dev/stderr"; exit 1 }
              printf "%s,%d,%.2f\n", sample, bases, 100 * gc / bases
            }'
        outputs:
          row: {type: string, from: stdout}
      outputs: {rows: steps.measure.outputs.row}
