"""Decides whether an action passes, asks or is denied."""
