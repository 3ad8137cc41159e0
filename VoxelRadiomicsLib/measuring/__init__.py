"""From a patient's scans to a model's columns, and from the columns back to the voxels."""
