"""Dry runs of the review over a file of requests, and their scores."""
