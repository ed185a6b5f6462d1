"""Finds what an action took from text that the requester did not write."""

from ringi.bot.review.provenance.tracing import trace

__all__ = ["trace"]
