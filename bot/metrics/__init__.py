"""Numbers for operators. They live in Redis, so every process reports the same ones."""
