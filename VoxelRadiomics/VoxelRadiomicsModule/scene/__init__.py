"""What the module keeps in the MRML scene, and shows in its views."""
