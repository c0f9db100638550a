"""A random forest goes through ONNX, and gives the same probabilities. Needs the sklearn extra."""

import tempfile

from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

from edgeinfer.sklearn import ModelTransformer, export_classifier

rows, kinds = load_iris(return_X_y=True)
forest = RandomForestClassifier(random_state=0).fit(rows, kinds)
with tempfile.TemporaryDirectory() as folder:
    probabilities = ModelTransformer(export_classifier(forest, f"{folder}/iris.onnx")).transform(rows)
print(f"the largest difference is {abs(probabilities - forest.predict_proba(rows)).max():.1e}")
