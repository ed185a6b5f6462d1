"""The sandbox, the workspaces' disk and the hooks, as this machine has them."""

import os
import shutil
from collections.abc import Iterator

from ringi.bot.agent.workspace.sandbox import sandbox_fault
from ringi.bot.agent.workspace.volume import Volume
from ringi.bot.store.connection import Store
from ringi.config.settings import Settings
from ringi.config.sources import read_variables
from ringi.diagnosis.finding import Finding, count, fail, ok, refused, warn


def check_sandbox(settings: Settings, store: Store | None) -> Iterator[Finding]:
    if fault := sandbox_fault(settings):
        yield refused(fault)
    elif os.geteuid() == 0:
        yield warn("It works, but as root, which weakens it.", "Run Ringi as another user.")
    else:
        yield ok("A command ran in it.")
    if store and not (volume := Volume(settings, store)).is_usable():
        yield refused(volume.fix)
    if settings.host_shell == "always":
        yield warn(
            "RINGI_HOST_SHELL lets the bot run commands outside the sandbox without a card each time.",
            "Set it to ask or never, unless you mean that.",
        )


def check_hooks(settings: Settings) -> Iterator[Finding]:
    """None is run: a hook may act on what it hears."""
    faults = []
    for number, hook in enumerate(settings.hooks, 1):
        name = hook.name or f"hooks[{number}]"
        if hook.command and not shutil.which(hook.command[0]):
            faults.append(
                fail(
                    f"{name}: there is no program {hook.command[0]}.",
                    "Install it, make it executable, or give its full path.",
                )
            )
        for variable in filter(None, (*hook.env, hook.token_env)):
            if not read_variables([variable]):
                level = fail if variable == hook.token_env else warn
                faults.append(
                    level(
                        f"{name}: {variable} is not set.",
                        "Set it in the worker's environment, or in .env.",
                    )
                )
    yield from faults or [
        ok(f"Found the programs and variables of {count(len(settings.hooks), 'hook')}. None was run.")
    ]
