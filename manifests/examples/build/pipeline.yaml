# CI for a C repository: each push to a branch is built with several compilers and tested against
# PostgreSQL. docs/guides/build.md goes through it.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: ledger}
spec:
  triggers:
  - webhook: {secretName: git-hook}
    # Not for a tag, nor for a deleted branch, whose commit is all zeros.
    when: >-
      trigger.headers['X-GitHub-Event'] == 'push'
      and startsWith(trigger.body.ref, 'refs/heads/')
      and not matches(trigger.body.after, '^0+$')
    params:
      branch: trimPrefix(trigger.body.ref, 'refs/heads/')
      commit: trigger.body.after
  runName: "'ledger-' + params.branch"
  concurrency: {key: params.branch, policy: Replace}
  template:
    params: {repository: "git://git/ledger.git"}
    requiredParams: [branch, commit]
    failurePolicy: Finish # A cell that fails does not stop the others.
    timeout: 30m
    defaults: {image: "localhost/build:1", workingDir: /home/ci}
    steps:
    - name: checkout
      inputs: {REPOSITORY: params.repository, COMMIT: params.commit}
      script: |
        git init --quiet
        git fetch --depth=1 -- "$REPOSITORY" "$COMMIT"
        mkdir /pawl/outputs/source
        git archive FETCH_HEAD | tar --extract --directory=/pawl/outputs/source
      outputs: {source: file}

    - name: database
      service: true
      script: |
        initdb --pgdata=data --auth=trust --no-sync
        echo "host all all all trust" >> data/pg_hba.conf
        exec postgres -D data -h '*' -k /tmp
      readinessProbe: {exec: {command: [pg_isready, --host=localhost]}, periodSeconds: 2}

    - name: test
      forEach:
        matrix: {cc: [gcc, tcc], optimize: [O0, O2]}
        where: item.cc == 'gcc' or item.optimize == 'O0' # tcc does not optimize.
      inputs:
        CC: item.cc
        CFLAGS: "'-' + item.optimize"
        PGHOST: steps.database.address
        PGDATABASE: "'cell' + string(index)"
      inputFiles: {source: steps.checkout.outputs.source}
      script: |
        #!/bin/bash
        set -o pipefail
        cd /pawl/inputs/source
        echo "$CC $CFLAGS" > /pawl/outputs/results
        { createdb && make --silent check; } 2>&1 | tee --append /pawl/outputs/results
      outputs: {results: file}

    finally:
    - name: report
      when: run.outcome != 'Aborted'
      inputs: {BRANCH: params.branch, COMMIT: params.commit, OUTCOME: run.outcome, WHY: run.message}
      inputFiles: {results: "steps.test.outputs.results ?? steps.test.partialOutputs.results"}
      script: |
        {
          printf '%s at %.7s: %s\n' "$BRANCH" "$COMMIT" "$OUTCOME"
          for cell in /pawl/inputs/results/*; do
            [ -e "$cell" ] || { echo "No tests ran. $WHY"; break; }
            echo "$(head -n 1 "$cell"): $(grep -c '^ok' "$cell") passed"
            sed '1d; /^ok/d; s/^/  /' "$cell"
          done
        } | tee /pawl/outputs/text
      outputs: {text: file}
