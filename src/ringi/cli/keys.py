import typer

keys = typer.Typer()
