"""Monitor files: reading, validating, and the settings in force for a period."""
