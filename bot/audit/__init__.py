"""The audit record: reading, verifying, exporting and dropping it."""
