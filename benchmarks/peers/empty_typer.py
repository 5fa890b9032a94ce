"""The least that a Typer program can do."""

import typer

if __name__ == "__main__":
    typer.run(lambda: None)
