"""Saving and loading fitted objects without pickle."""

from lacunar.storage.archive import FORMAT_VERSION, load, save
from lacunar.storage.classes import storable

__all__ = ["FORMAT_VERSION", "load", "save", "storable"]
