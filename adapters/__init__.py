"""Translation at the edges. Decisions belong in the core."""
