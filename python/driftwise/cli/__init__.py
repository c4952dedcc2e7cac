"""The `driftwise` command."""

from driftwise.cli.commands import main

__all__ = ["main"]
