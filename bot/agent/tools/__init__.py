"""What the built-in bot can do."""
