import ast
import importlib
import importlib.util
from pathlib import Path

import lacunar

ROOT = Path(__file__).parents[1]


def test_plugins_import_only_public_names():
    """Public: a name that `lacunar`, or a module or package directly under it, exports."""
    private = []
    for path in [*(ROOT / "plugins").rglob("*.py"), *(ROOT / "examples").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "lacunar":
                module = importlib.import_module(node.module)
                exported = getattr(module, "__all__", vars(module))
                private += [
                    f"{path.name}: {node.module}.{alias.name}"
                    for alias in node.names
                    if node.module.count(".") > 1
                    or alias.name not in exported
                    or alias.name[0] == "_"
                ]
    assert private == []


def test_every_declared_name_exists():
    for stub in (ROOT / "src").rglob("__init__.pyi"):
        package = importlib.import_module(".".join(stub.parent.relative_to(ROOT / "src").parts))
        assert all(getattr(package, name) is not None for name in package.__all__)


def test_errors_share_one_base():
    errors = [getattr(lacunar, name) for name in lacunar.__all__ if name.endswith("Error")]
    assert all(issubclass(error, lacunar.LacunarError) for error in errors)
