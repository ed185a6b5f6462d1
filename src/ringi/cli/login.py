from typing import Annotated

import typer

from ringi.cli.failure import Failure


def login(
    identity: Annotated[str, typer.Argument(help="Whose inbox, such as slack:U123.")] = "web:owner",
) -> None:
    """Print a link that signs in to the web inbox once."""
    from ringi.bot.access.identity import LOCAL_OWNER, parse_person
    from ringi.bot.access.signin import SignIn
    from ringi.cli.startup import admin_core

    try:
        person = parse_person(identity)
    except ValueError as error:
        raise Failure(str(error)) from None
    with admin_core() as core:
        if person not in (LOCAL_OWNER, *core.settings.owners):
            typer.echo(f"Note: {person} can make no requests until listed in RINGI_OWNERS.", err=True)
        print(SignIn(core.store, core.settings).link(person))
