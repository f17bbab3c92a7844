"""The rules of the architecture page that a change could break unnoticed."""

import ast
import re
from importlib.util import find_spec

import pytest

from support import ROOT
from warphouse.families import FAMILIES
from warphouse.store import scripts

PACKAGE = ROOT / "engine" / "warphouse"
# Each layer may import only those before it.
LAYERS = ["parsing", "readers", "store", "ingest", "analyses", "render", "figures", "report", "api", "cli"]


def nodes(layer, kind):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kind):
                yield node


@pytest.mark.parametrize("layer", LAYERS)
def test_data_flows_one_way(layer):
    modules = [f"{node.module}." for node in nodes(layer, ast.ImportFrom)]
    later = tuple(f"warphouse.{other}." for other in LAYERS[LAYERS.index(layer) + 1 :])
    assert [module for module in modules if module.startswith(later)] == []


def test_commands_call_no_private_method():
    called = [node.func for node in nodes("cli", ast.Call) if isinstance(node.func, ast.Attribute)]
    foreign = [each.attr for each in called if getattr(each.value, "id", None) != "self"]
    assert [name for name in foreign if name.startswith("_") and name != "__init__"] == []


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_family_has_its_parts(family):
    assert (ROOT / "sql" / family.home).is_dir()
    assert [layer for layer in ("api", "cli", "report") if not find_spec(f"warphouse.{layer}.{family.home}")] == []


def test_no_two_views_or_macros_share_a_name():
    code = "".join(map(scripts.text, scripts.definitions()))
    names = re.findall(r"CREATE (?:OR REPLACE \w+|TABLE IF NOT EXISTS) (\w+)", code)
    assert sorted(names) == sorted(scripts.statements())
