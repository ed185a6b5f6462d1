import typer

audit = typer.Typer()
