"""The work behind the logic: each service takes nodes to the worker and brings results back."""
