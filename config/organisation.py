"""The tables of `ringi.toml` that hold an organisation's policy. `bot/organisation` gives them meaning."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

HookEvent = Literal["before_action", "approval_requested", "approval_resolved", "approval_expired"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class RuleEntry(Table):
    """Written as the line alone when nobody is exempt."""

    rule: str
    exempt: tuple[str, ...] = ()


class Organisation(Table):
    enforce: bool = False
    exempt: tuple[str, ...] = ()
    deny: tuple[RuleEntry, ...] = Field((), max_length=100)
    ask: tuple[RuleEntry, ...] = Field((), max_length=100)
    allow: tuple[RuleEntry, ...] = Field((), max_length=100)


def check_target(command: object, env: object, url: object, token_env: object) -> None:
    if bool(command) == bool(url):
        raise ValueError('give either command = ["program", "argument"] or url = "https://…"')
    if env and url:
        raise ValueError("env goes with a command; a url takes token_env")
    if token_env and command:
        raise ValueError("token_env goes with a url; a command takes env")


class Hook(Table):
    event: tuple[HookEvent, ...] = Field(min_length=1)
    name: str | None = Field(None, max_length=60)
    tool: tuple[str, ...] = ()
    kind: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    url: SecretStr | None = None
    token_env: str | None = None
    timeout: float = Field(10, gt=0, le=300, allow_inf_nan=False)
    secrets: bool = False

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        check_target(self.command, self.env, self.url, self.token_env)
        return self


class Unattended(Table):
    """With both a key and a conversation, both must match."""

    key: str | None = None
    conversation: str | None = None
    unreviewed: bool = False

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if not (self.key or self.conversation):
            raise ValueError('give key = "an agent key\'s name", conversation = "slack:C123", or both')
        if self.unreviewed and not self.key:
            raise ValueError('unreviewed needs key = "NAME" too, as any agent can name a conversation')
        return self
