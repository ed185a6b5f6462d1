"""`ringi init`: set-up, as a list of steps. Each is safe to run again."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ringi.bot.core import Core


def init(yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept every default.")] = False) -> None:
    """Set Ringi up. With no terminal, it accepts the defaults."""
    from ringi.cli.startup import admin_core

    with admin_core() as core:
        for step in _STEPS:
            step(core, not yes and sys.stdin.isatty())
    print("Next: `ringi serve` starts the gate, and `ringi rules` changes the rules.")


def _offer_starter_rules(core: "Core", interactive: bool) -> None:
    from ringi.bot.access.identity import LOCAL_OWNER, parse_person
    from ringi.bot.cards.rule_changes import RuleChanges
    from ringi.bot.rules.policy import STARTER_RULES

    for person in dict.fromkeys((LOCAL_OWNER, *map(parse_person, core.settings.owners))):
        changes = RuleChanges(core.rulebook, person)
        policy = changes.policy()
        if policy.rules_written or not policy.auto_review:  # A rule that they removed must stay removed.
            print(f"{person} has already set up Auto Review. Nothing was changed.\n")
            continue
        names = list(STARTER_RULES)
        if interactive:
            print(f"Always ask {person} first before:")
            names = _tick(names)
        told = (
            changes.add_starter(STARTER_RULES[name] for name in names).as_text()
            if names
            else "No rules added."
        )
        print(f"{person}: {told}\n")


def _tick(names: list[str]) -> list[str]:
    """Those left ticked. All start so."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    ticked = set(numbered)
    while True:
        for number, name in numbered.items():
            print(f"  [{'x' if number in ticked else ' '}] {number}. {name}")
        question = "Enter to accept, numbers to tick or untick, or `none`"
        words = set(typer.prompt(question, default="", show_default=False).lower().replace(",", " ").split())
        if words <= {"y", "yes"}:
            return [name for number, name in numbered.items() if number in ticked]
        if words <= {"n", "no", "none"}:
            return []
        if words <= set(numbered):
            ticked ^= words
        else:
            print(f"Type numbers from 1 to {len(names)}, such as: 2 4")


_STEPS = (_offer_starter_rules,)
