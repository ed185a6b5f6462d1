"""Each person's rules: how they are written, matched, offered and kept."""
