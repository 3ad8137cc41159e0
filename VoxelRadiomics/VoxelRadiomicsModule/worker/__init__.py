"""The process that does the long work, and the messages and jobs by which Slicer drives it."""
