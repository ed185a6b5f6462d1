"""Measures Ringi against its targets. See docs/figures.md."""
