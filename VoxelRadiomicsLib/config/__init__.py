"""Names, settings and presets. Nothing here loads a heavy library."""
