"""Ringi: the approval gate for AI agents, in chat."""
