"""Reading and writing: images, masks, DICOM, tables and settings files."""
