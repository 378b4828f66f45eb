import importlib
import sys

import pytest
from click.testing import CliRunner

from lacunar.cli import main
from lacunar.registry import catalogue


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)

    return run


@pytest.fixture(autouse=True)
def forget_registrations(monkeypatch):
    monkeypatch.setattr(catalogue, "_registered", dict(catalogue._registered))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out a distribution with one entry point, as pip would."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def lay_out(name, source):
        module = f"a_{name.replace('-', '_')}"
        (site / f"{module}.py").write_text(source)
        info = site / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: a-{name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[lacunar]\n{name} = {module}\n")
        sys.modules.pop(module, None)
        importlib.invalidate_caches()
        catalogue._installed.cache_clear()

    yield lay_out
    catalogue._installed.cache_clear()
