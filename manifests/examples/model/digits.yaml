# Trains a classifier of handwritten digits, and publishes it once a person has seen its score.
# docs/guides/model.md walks through it.
#
# The data is the copy in scikit-learn of "Optical Recognition of Handwritten Digits", by
# E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository.
apiVersion: pawl.dev/v1
kind: Pipeline
metadata: {name: digits}
spec:
  template:
    params:
      C: [1, 10]
      gamma: [0.0001, 0.01]
      seed: 0
    defaults:
      image: localhost/model:1
      cache: {version: 1} # change this when the image changes under the same tag
    steps:
    - name: prepare
      inputs: {SEED: params.seed}
      script: |
        #!/usr/bin/env python3
        import os
        import numpy
        from sklearn.datasets import load_digits
        from sklearn.model_selection import train_test_split

        rows = numpy.column_stack(load_digits(return_X_y=True))  # 64 pixels, then the digit
        train, test = train_test_split(
            rows, test_size=0.25, stratify=rows[:, -1], random_state=int(os.environ["SEED"])
        )
        numpy.savetxt("/pawl/outputs/train", train, fmt="%d", delimiter=",")
        numpy.savetxt("/pawl/outputs/test", test, fmt="%d", delimiter=",")
      outputs: {train: file, test: file}

    - name: sweep # never gets the test rows
      forEach:
        matrix: {C: params.C, gamma: params.gamma}
        parallelism: 2
      inputs: {SETTINGS: item}
      inputFiles: {train: steps.prepare.outputs.train}
      script: |
        #!/usr/bin/env python3
        import json, os
        import numpy
        from sklearn.model_selection import cross_val_score
        from sklearn.svm import SVC

        settings = json.loads(os.environ["SETTINGS"])
        train = numpy.loadtxt("/pawl/inputs/train", dtype=int, delimiter=",")
        score = cross_val_score(SVC(**settings), train[:, :-1], train[:, -1], cv=3).mean()
        print(f"score {score:.3f}")
        with open(os.environ["PAWL_OUTPUT"], "w") as output:
            json.dump({"score": score, "settings": settings}, output)
      outputs: {score: number, settings: object}

    - name: retrain # the best cell, on all the training rows
      inputs:
        SETTINGS: >-
          steps.sweep.outputs.settings[
            indexOf(steps.sweep.outputs.score, max(steps.sweep.outputs.score))]
      inputFiles: {train: steps.prepare.outputs.train, test: steps.prepare.outputs.test}
      env: [{name: MPLCONFIGDIR, value: /tmp}]
      script: |
        #!/usr/bin/env python3
        import json, os
        import joblib, numpy
        from sklearn.metrics import ConfusionMatrixDisplay
        from sklearn.svm import SVC

        train = numpy.loadtxt("/pawl/inputs/train", dtype=int, delimiter=",")
        test = numpy.loadtxt("/pawl/inputs/test", dtype=int, delimiter=",")
        model = SVC(**json.loads(os.environ["SETTINGS"])).fit(train[:, :-1], train[:, -1])
        joblib.dump(model, "/pawl/outputs/model")

        accuracy = model.score(test[:, :-1], test[:, -1])
        plot = ConfusionMatrixDisplay.from_estimator(model, test[:, :-1], test[:, -1], cmap="Blues")
        plot.ax_.set_title(f"{model}: {accuracy:.1%} of {len(test)} held-out digits")
        plot.figure_.savefig("/pawl/outputs/plot", format="png")
        print(model)
        with open(os.environ["PAWL_OUTPUT"], "w") as output:
            json.dump({"accuracy": accuracy}, output)
      outputs: {accuracy: number, model: file, plot: file}

    - name: approve
      gate: {}
      computed:
        gateMessage: >-
          'Publish a model that is ' + string(round(100 * steps.retrain.outputs.accuracy, 1))
          + '% accurate?'
      timeout: 7d

    - name: publish
      after: [approve]
      cache: false # a reused step would not write the key again
      inputFiles: {model: steps.retrain.outputs.model}
      script: cp /pawl/inputs/model /pawl/outputs/model
      outputs:
        model: {type: file, to: "'models/digits.joblib'"}
