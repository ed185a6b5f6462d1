"""The HTTP API and the web inbox."""
