"""Many patients: their table, their checks, and the work that is done for each."""
