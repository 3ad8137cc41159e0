"""The default learner: a calibrated ridge regression that keeps every feature."""
