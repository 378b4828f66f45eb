"""The `lacunar` command. Each module imports its machinery only when its command runs."""

from lacunar.cli.group import main

__all__ = ["main"]
