"""Outcomes, learners and their validation, on arrays alone."""
