"""A frozen model: its predictions, its maps and its file."""
