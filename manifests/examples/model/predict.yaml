# Loads the model that digits.yaml has published, and reads ten digits with it.
apiVersion: pawl.dev/v1
kind: Workflow
metadata: {name: predict}
spec:
  steps:
  - name: predict
    image: localhost/model:1
    inputFiles: {model: "file('store://models/digits.joblib')"}
    script: |
      #!/usr/bin/env python3
      import joblib
      from sklearn.datasets import load_digits

      model = joblib.load("/pawl/inputs/model")
      pixels, digits = load_digits(return_X_y=True)
      print(model, "reads", digits[:10], "as", model.predict(pixels[:10]))
