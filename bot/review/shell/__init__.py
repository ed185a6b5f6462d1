"""Built-in checks on parsed shell. Commands are classified, never run."""

from ringi.bot.review.shell.analysis import analyse
from ringi.bot.review.shell.model import Part, ShellAnalysis, Word

__all__ = ["Part", "ShellAnalysis", "Word", "analyse"]
