"""One call to any Chat Completions endpoint, under one deadline, from any thread."""

import asyncio
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, Literal

from ringi.bot.review.completion import TOO_LONG, Completion, Unusable
from ringi.bot.review.verdict import ModelUse
from ringi.config.settings import Settings

if TYPE_CHECKING:
    from openai import APIStatusError, AsyncOpenAI

Schema = Mapping[str, object]

_RETRIES = 2
_PAUSE_SECONDS = 0.25
_CONTEXT_ERROR = re.compile(
    r"context[ _](length|size|window)|too (long|many tokens)|maximum (context|number of tokens)|max_model_len"
)
_STATUS_HINTS = {
    401: "check OPENAI_API_KEY",
    403: "check OPENAI_API_KEY",
    404: "check RINGI_REVIEWER_MODEL and OPENAI_BASE_URL",
    429: "over its rate limit or quota",
}


@dataclass(frozen=True)
class _Dialect:
    """The optional parts of the protocol that an endpoint accepts."""

    reply_format: Literal["json_schema", "json_object"] | None = "json_schema"
    temperature: bool = True
    system_role: bool = True

    def parameters(self, instructions: str, case: str, schema: Schema | None) -> dict[str, Any]:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": case}]
        if not self.system_role:
            messages = [{"role": "user", "content": f"{instructions}\n\n{case}"}]
        parameters: dict[str, Any] = {"messages": messages}
        if self.temperature:
            parameters["temperature"] = 0
        if schema and self.reply_format:
            parameters["response_format"] = {"type": self.reply_format}
            if self.reply_format == "json_schema":
                parameters["response_format"]["json_schema"] = {
                    "name": "verdict",
                    "strict": True,
                    "schema": schema,
                }
        return parameters

    def plainer(self, complaint: str, wants_json: bool) -> "_Dialect | None":
        """What to try after a rejection. Few endpoints name the reply format when they refuse it."""
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.system_role and re.search(r"\b(system|developer)\b", complaint):
            return replace(self, system_role=False)
        if wants_json and self.reply_format:
            return replace(self, reply_format="json_object" if self.reply_format == "json_schema" else None)
        return None


class ModelClient:
    def __init__(self, model: str, settings: Settings) -> None:
        self._model = model
        self._settings = settings
        self._dialect = _Dialect()
        self._starting = threading.Lock()
        self._started: tuple[AsyncOpenAI, asyncio.AbstractEventLoop] | None = None

    def ask(self, instructions: str, case: str, schema: Schema | None = None) -> tuple[str, ModelUse]:
        """The answer, without its reasoning. It is empty when the use names a failure."""
        use = ModelUse(model=self._model, seconds=0)
        size, limit = len(instructions) + len(case), self._settings.reviewer_max_characters
        if size > limit:
            failure = f"was not asked, as the input is too long ({size:,} characters; its limit is {limit:,})"
            return "", use.model_copy(update={"failure": failure})
        client, loop = self._start()
        started = time.monotonic()
        text = ""
        try:
            call = self._call(client, instructions, case, schema)
            completion = Completion.parse(asyncio.run_coroutine_threadsafe(call, loop).result())
            use = use.model_copy(update=completion.tokens)
            text = completion.answer(prompt=f"{instructions}\n{case}")
        except Unusable as failure:
            use = use.model_copy(update={"failure": str(failure)})
        return text, use.model_copy(update={"seconds": round(time.monotonic() - started, 3)})

    def _start(self) -> "tuple[AsyncOpenAI, asyncio.AbstractEventLoop]":
        with self._starting:
            if self._started is None:
                from openai import AsyncOpenAI

                key = self._settings.openai_api_key
                client = AsyncOpenAI(
                    api_key=key.get_secret_value() if key else "none",  # Local servers need no key.
                    base_url=self._settings.openai_base_url,
                    max_retries=0,
                    timeout=None,
                )
                _ = client.chat.completions.with_raw_response  # Loads now, and not on the call's clock.
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="ringi-reviewer", daemon=True).start()
                self._started = client, loop
            return self._started

    async def _call(
        self, client: "AsyncOpenAI", instructions: str, case: str, schema: Schema | None
    ) -> bytes:
        import openai

        seconds = self._settings.reviewer_timeout
        deadline = time.monotonic() + seconds
        first = dialect = self._dialect
        retries = 0
        while True:
            try:
                # An HTTP timeout restarts with every byte; this one does not.
                async with asyncio.timeout(deadline - time.monotonic()):
                    response = await client.chat.completions.with_raw_response.create(
                        model=self._model, **dialect.parameters(instructions, case, schema)
                    )
            except TimeoutError:
                raise Unusable(f"did not answer within {seconds:g} s") from None
            except openai.APIConnectionError:
                failure, pause = "could not be reached", _PAUSE_SECONDS
            except openai.APIStatusError as error:
                if plainer := _after_rejection(error, dialect, bool(schema)):
                    dialect = plainer
                    continue
                failure, pause = _describe(error), _retry_after(error) or _PAUSE_SECONDS * 2**retries
            else:
                if dialect != first:  # Only what has worked is remembered.
                    self._dialect = dialect
                return bytes(response.content)
            retries += 1
            if retries > _RETRIES or time.monotonic() + pause >= deadline:
                raise Unusable(failure)
            await asyncio.sleep(pause)


def _after_rejection(error: "APIStatusError", dialect: _Dialect, wants_json: bool) -> _Dialect | None:
    """A plainer way to ask, or None when the same call may work later. Raises when nothing will help."""
    status, complaint = error.status_code, error.message.lower()
    if status == 429:
        return None
    if status == 413 or _CONTEXT_ERROR.search(complaint):
        raise Unusable(TOO_LONG)
    rejected = status in (400, 422, 501) or re.search("response_format|json_schema", complaint)
    if rejected and (plainer := dialect.plainer(complaint, wants_json)):
        return plainer
    if status < 500 and status != 408:
        raise Unusable(_describe(error))
    return None


def _describe(error: "APIStatusError") -> str:
    """The body stays out: it can echo the key, and cards are read by others."""
    hint = _STATUS_HINTS.get(error.status_code)
    return f"failed with HTTP {error.status_code}" + (f" ({hint})" if hint else "")


def _retry_after(error: "APIStatusError") -> float:
    value = error.response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0
