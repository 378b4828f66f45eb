"""Writing a new plugin package from templates."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from lacunar.errors import DataError, SettingsError
from lacunar.hookspecs import API_VERSION, kind_named
from lacunar.registry import plugins

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")


def write_package(kind: str, name: str, folder: Path | None = None) -> Path:
    """Write an installable package into a new or empty folder, and return the folder."""
    protocol = kind_named(kind)
    kind = protocol.kind.replace(" ", "-")
    module = f"lacunar_{name.replace('-', '_')}"
    if not _NAME.fullmatch(name):
        raise SettingsError(f"{name!r} is no name: use small letters, digits and hyphens.")
    # Any other plugin of the name would make `lacunar check NAME` test the wrong one.
    if plugins().named(name) or module == "lacunar_plugins":
        raise SettingsError(f"The name {name!r} is taken. Choose another.")
    words = {
        "name": name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "Class": "".join(word.capitalize() for word in re.split("[-_]", f"{name}-{kind}")),
        "kind": protocol.kind,
        "api": API_VERSION,
    }
    layout = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/{module}/__init__.py": f"{kind}.py",
        "tests/test_contract.py": "test_contract.py",
    }
    folder = folder or Path(module.replace("_", "-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DataError(
            f"{folder} already exists and is not empty. Give a new folder with --output."
        )
    try:
        for path, template in layout.items():
            text = files(__package__).joinpath(f"templates/{template}.txt").read_text("utf-8")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(Template(text).substitute(words), encoding="utf-8")
    except OSError as error:
        raise DataError(f"Cannot write {folder}: {error.strerror}.") from error
    return folder
