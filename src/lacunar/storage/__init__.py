"""Saving and loading fitted objects without pickle."""

from lacunar.storage.archive import load, save
from lacunar.storage.classes import migration, storable

__all__ = ["load", "migration", "save", "storable"]
