"""A proposal, its states and transitions, and its audit trail."""
