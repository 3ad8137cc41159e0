"""DICOM series, SUV, and the two kinds of DICOM segmentation."""
