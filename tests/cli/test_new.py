import tomllib

import pytest

from lacunar.hookspecs import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_the_generated_package_keeps_its_contract(kind, cli, install, tmp_path):
    folder = tmp_path / "new"
    assert cli("new", kind, "my-idea", "--output", folder).exit_code == 0
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [(name, module)] = project["entry-points"]["lacunar"].items()
    install(name, (folder / "src" / module / "__init__.py").read_text())
    result = cli("check", "my-idea", "--examples", 20)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("imputer", "fine", "already exists"),
        ("teacher", "fine", "split-handler"),
        ("imputer", "../up", "no name"),
        ("imputer", "median", "taken"),
        ("metric", "log-loss", "taken"),
    ],
)
def test_refusals_overwrite_nothing(kind, name, cause, cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    result = cli("new", kind, name, "--output", tmp_path)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
