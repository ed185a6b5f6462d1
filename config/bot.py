"""The tables of `ringi.toml` that say what the built-in bot may reach."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from ringi.config.organisation import Table, check_target


def _domain(text: str) -> str:
    name = text.lower().removeprefix("*.").strip(".")
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
        raise ValueError(
            f"{text[:60]!r} is not a domain; write it as example.com, with no scheme, port or path"
        )
    return name.encode("idna").decode()


def _name(text: str) -> str:
    if not re.fullmatch(r"(?=.{1,24}$)[a-z0-9]+([_-][a-z0-9]+)*", text.lower()):
        raise ValueError("use up to 24 letters and digits, with single hyphens or underscores between")
    return text.lower()


Domain = Annotated[str, AfterValidator(_domain)]


class Fetch(Table):
    """Each domain stands for its subdomains too."""

    enabled: bool = True
    allow: tuple[Domain, ...] = ()
    deny: tuple[Domain, ...] = ()
    private: tuple[Domain, ...] = ()


class Connector(Table):
    name: Annotated[str, AfterValidator(_name)]
    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    url: SecretStr | None = None
    token_env: str | None = None
    trusted: bool = False
    computer: bool = False
    only_for: tuple[str, ...] = ()
    timeout: float = Field(120, gt=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        check_target(self.command, self.env, self.url, self.token_env)
        return self
