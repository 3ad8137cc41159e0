"""The papers' learners, which keep a few features and drop the rest."""
