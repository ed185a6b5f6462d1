"""Logs, on standard error, with no secret in them."""

import logging
import re
import threading
from urllib.parse import quote, unquote, urlsplit

from pydantic import SecretStr

from ringi.bot.review.masking import mask
from ringi.config.settings import Settings

# Shorter values, such as the "none" given to a local model, would blank out ordinary words.
_SHORTEST_SECRET = 6
_SIGN_IN_LINK = re.compile(r"(/signin/)[\w-]+")


class MaskingFormatter(logging.Formatter):
    """Masks the finished text, so that arguments and tracebacks are covered too."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
        secrets = {value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)}
        urls = [settings.openai_base_url, settings.redis_url and settings.redis_url.get_secret_value()]
        secrets |= {urlsplit(url).password or "" for url in urls if url}
        spellings = {form for text in secrets for form in (text, quote(text, safe=""), unquote(text))}
        self._secrets = sorted((s for s in spellings if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        return self.hide(super().format(record))

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return mask(_SIGN_IN_LINK.sub(r"\1[hidden]", text))


def set_up_logs(settings: Settings, level: int = logging.INFO) -> None:
    """Ringi logs from `level` up, and libraries only their warnings."""
    handler = logging.StreamHandler()
    handler.setFormatter(MaskingFormatter(settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("ringi").setLevel(level)
    # Python prints both of these straight to standard error, past the formatter.
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_error


def _log_thread_error(crash: threading.ExceptHookArgs) -> None:
    name = crash.thread.name if crash.thread else "unnamed"
    logging.getLogger("ringi").error("The %s thread crashed", name, exc_info=crash.exc_value)
