"""The manual's examples run: Python blocks, and shell lines that call `lacunar`."""

import re
import shlex
import shutil
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), vars(script))
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", code)):
            Path(name[1]).write_text(code, encoding="utf-8")
        elif language == "sh":
            for line in re.findall(r"^lacunar (.*)", code.replace("\\\n", ""), re.MULTILINE):
                result = cli(*shlex.split(line, comments=True))
                assert result.exit_code == 0, f"lacunar {line}\n{result.output}"
