"""The Python client. Its public names are in `ringi`."""
