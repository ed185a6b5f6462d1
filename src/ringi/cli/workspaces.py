from typing import Annotated

import typer

Adopt = Annotated[
    bool, typer.Option("--adopt", help="Use this machine's disk from now on, even if it has no workspaces.")
]


def workspaces(adopt: Adopt = False) -> None:
    """Say whether this machine has the bot's workspaces, and can run its sandbox."""
    from ringi.bot.agent.workspace.volume import Volume
    from ringi.cli.failure import Failure
    from ringi.cli.startup import admin_core
    from ringi.cli.summary import shells

    with admin_core() as core:
        volume = Volume(core.settings, core.store)
        if adopt:
            volume.adopt()
        if not volume.is_usable():
            raise Failure(volume.fix)
        print(f"Workspaces: {volume.path}\nShell: {shells(core.settings)}")
