"""Built-in checks for every kind of action. Nothing here runs, opens or fetches anything."""

from ringi.bot.review.checks.actions import assess

__all__ = ["assess"]
