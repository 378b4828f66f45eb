import ast
import functools
import importlib
import importlib.util
import inspect
import pkgutil
import re
from collections import Counter
from pathlib import Path

import lacunar

ROOT = Path(__file__).parents[1]
NO_API = ("lacunar.__main__", "lacunar.cli")
MEMBERS = (property, classmethod, functools.cached_property)


def public_modules():
    """`lacunar`, and each module directly under it that has an `__all__`."""
    names = (f"lacunar.{each.name}" for each in pkgutil.iter_modules(lacunar.__path__))
    modules = (importlib.import_module(name) for name in names if name not in NO_API)
    return [lacunar, *(module for module in modules if hasattr(module, "__all__"))]


def test_plugins_import_only_public_names():
    exported, private = {module.__name__: module.__all__ for module in public_modules()}, []
    templates = (ROOT / "src/lacunar/scaffold/templates").glob("*.py.txt")
    for path in [*(ROOT / "plugins").rglob("*.py"), *(ROOT / "examples").rglob("*.py"), *templates]:
        for node in ast.walk(ast.parse(path.read_text("utf-8").replace("$", ""))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "lacunar":
                private += [
                    f"{path.name}: {node.module}.{alias.name}"
                    for alias in node.names
                    if alias.name not in exported.get(node.module, ())
                ]
    assert private == []


def documented_things():
    """Each public function and class, and the public members that such a class defines."""
    things = {
        getattr(module, name)
        for module in public_modules()
        for name in module.__all__
        if callable(getattr(module, name))
    }
    for thing in things:
        if getattr(thing, "__module__", "").startswith("lacunar"):
            yield thing.__qualname__, thing
            for name, member in vars(thing).items() if inspect.isclass(thing) else ():
                is_code = inspect.isfunction(member) or isinstance(member, MEMBERS)
                if is_code and not name.startswith("_"):
                    yield f"{thing.__name__}.{name}", getattr(thing, name)


def test_every_public_name_explains_its_parameters():
    gaps = []
    for name, thing in documented_things():
        text = thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)
        lines = re.findall(r"^ *([*\w, ]+?)(?: :.*)?$", text or "", re.MULTILINE)
        explained = {word.strip("* ") for line in lines for word in line.split(",")}
        has_own = (
            inspect.isroutine(thing) or "__init__" in vars(thing) if callable(thing) else False
        )
        is_result = "Attributes" in explained and "Parameters" not in explained
        parameters = set(inspect.signature(thing).parameters if has_own and not is_result else ())
        lacking = {
            each for each in parameters - explained - {"self", "args", "kwargs"} if each[0] != "_"
        }
        if lacking or not text:
            gaps.append(f"{name}: {', '.join(sorted(lacking)) or 'no docstring'}")
    assert sorted(gaps) == []


def test_the_api_reference_has_every_public_module():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(module.__name__ for module in public_modules())


def test_every_declared_name_exists():
    for stub in (ROOT / "src").rglob("__init__.pyi"):
        package = importlib.import_module(".".join(stub.parent.relative_to(ROOT / "src").parts))
        assert all(getattr(package, name) is not None for name in package.__all__)


def test_errors_share_one_base():
    errors = [getattr(lacunar, name) for name in lacunar.__all__ if name.endswith("Error")]
    assert all(issubclass(error, lacunar.LacunarError) for error in errors)


def test_no_class_name_is_defined_twice():
    """The exception is released: the base class of imputers, and the scikit-learn adapter."""
    names = Counter(
        node.name
        for folder in ("src", "plugins")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == ["Imputer"]
