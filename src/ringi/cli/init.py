"""`ringi init`: asks everything first, and only then writes. It is safe to run again."""

import sys
from typing import Annotated

import typer


def init(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept every default.")] = False,
    owner: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Add an owner, such as slack:U123. Repeatable.")
    ] = None,
    reviewer_model: Annotated[str | None, typer.Option(metavar="NAME", help="The reviewer's model.")] = None,
    bot_model: Annotated[str | None, typer.Option(metavar="NAME", help="The built-in bot's model.")] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The models' Chat Completions endpoint.")
    ] = None,
) -> None:
    """Set Ringi up: chat, owners, models and starter rules. With no terminal, it accepts the defaults."""
    from ringi.cli import init_questions, init_rules
    from ringi.cli.init_draft import Draft

    draft = Draft()
    flags = {"reviewer_model": reviewer_model, "bot_model": bot_model, "openai_base_url": base_url}
    draft.take_flags(flags, owner or [])
    choices = None
    if not yes and sys.stdin and sys.stdin.isatty():
        try:
            # Before any question, so that a Redis which is down does not cost the answers.
            with init_rules.existing_core(draft.settings) as core:
                init_questions.walk_through(draft)
                choices = init_rules.ask(draft.settings, core)
            if draft.changes and not typer.confirm(
                f"\nSave {', '.join(draft.changes)} in .env?", default=True
            ):
                raise typer.Abort
        except (typer.Abort, KeyboardInterrupt):
            typer.echo("\nStopped. Nothing was written.", err=True)
            raise typer.Exit(130) from None
        print()
    draft.save()
    init_rules.save_and_say_what_is_next(choices, bool(draft.changes))
