import json
import subprocess
import sys

import pytest

import lacunar
from lacunar.strategies import Evaluator, Imputer, Ranker, SplitHandler

GOOD = """
import lacunar
from lacunar.strategies import from_function
@lacunar.hookimpl
def lacunar_imputers():
    return [from_function(lambda rows, training: rows, {name!r})]
"""
BROKEN = {
    "no-import": ("import a_module_that_is_not_there", "ModuleNotFoundError"),
    "exits": ("raise SystemExit(3)", "SystemExit"),
    "no-hook": ("", "no hook"),
    "misspelt": (
        GOOD.format(name="a").replace("lacunar_imputers", "lacunar_imputer"),
        "unknown hook",
    ),
    "argument": (GOOD.format(name="b").replace("imputers()", "imputers(config)"), "config"),
    "wrong-kind": (
        GOOD.format(name="c").replace("_imputers", "_rankers"),
        "not a subclass of Ranker",
    ),
    "no-list": (GOOD.format(name="d").replace("[", "(").replace("]", ")"), "list of classes"),
    "taken": (GOOD.format(name="median"), "'median' is taken by lacunar"),
    "future": (GOOD.format(name="e") + "LACUNAR_API = 2", "version 2 of the hooks"),
}


def test_built_ins_arrive_through_entry_points():
    known = lacunar.plugins()
    assert known.failures == ()
    for protocol, names in {
        Imputer: "median mean regression knn svd general-location chained forest",
        SplitHandler: "surrogate fractional mia majority",
        Ranker: "debiased-t modified-t t-test s2n pooled-t",
        Evaluator: "prediction reconstruction inference discovery",
    }.items():
        assert set(names.split()) <= set(known.names(protocol))
        assert {known.strategies[name].distribution for name in names.split()} == {"lacunar"}


def test_a_broken_plugin_is_shown_and_stops_nothing_else(install, cli):
    install("fine", GOOD.format(name="fine"))
    for name, (source, _) in BROKEN.items():
        install(name, source)
    result = cli("plugins", "--format", "json")
    listing = json.loads(result.stdout)
    errors = {failure["plugin"]: failure["error"] for failure in listing["failures"]}
    assert set(errors) == set(BROKEN)
    for name, (_, cause) in BROKEN.items():
        assert cause in errors[name]
    owners = {entry["name"]: entry["distribution"].split()[0] for entry in listing["strategies"]}
    assert (owners["fine"], owners["median"]) == ("a-fine", "lacunar")
    assert "ModuleNotFoundError" in cli("plugins").stdout
    with pytest.raises(lacunar.SettingsError, match="is broken: ModuleNotFoundError"):
        lacunar.impute(lacunar.datasets.heart(), "no-import")


@pytest.mark.parametrize(
    ("command", "absent"),
    [("plugins", {"numba", "sklearn", "matplotlib", "scipy"}), ("--help", {"numpy", "pandas"})],
)
def test_light_commands_import_nothing_heavy(command, absent):
    program = (
        "import sys; from lacunar.cli import main;"
        f"main([{command!r}], standalone_mode=False); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert not absent & set(output.splitlines()[-1].split())
