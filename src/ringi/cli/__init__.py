"""The `ringi` command."""


def main() -> None:
    from ringi.cli.commands import run_command

    run_command()
