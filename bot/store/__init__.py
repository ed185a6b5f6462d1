"""Everything that Ringi keeps in Redis."""
