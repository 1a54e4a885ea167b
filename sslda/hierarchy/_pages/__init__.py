"""`PageClassifier` and its parts."""
