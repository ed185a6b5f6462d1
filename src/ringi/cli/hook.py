import typer

hook = typer.Typer(no_args_is_help=True, help="Gate a coding agent through its hooks.")
