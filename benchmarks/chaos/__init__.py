"""Runs the real processes through faults, and checks from outside what came of each request."""
