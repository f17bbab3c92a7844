"""The rules of the architecture page that a change could break unnoticed."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter
from importlib.util import find_spec

import pytest

from support import ROOT
from warphouse.families import DERIVED, FAMILIES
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


def test_no_modules_import_each_other_in_a_circle():
    paths = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in paths:
                yield from (
                    full if (full := f"{node.module}.{each.name}") in paths else node.module for each in node.names
                )

    # This raises on a circle, and names it.
    ordered = list(TopologicalSorter({name: set(imported(path)) for name, path in paths.items()}).static_order())
    assert ordered.index("warphouse.families") < ordered.index("warphouse.store.derived")


@pytest.mark.parametrize("layer", LAYERS[LAYERS.index("analyses") + 1 :])
def test_no_query_stands_above_the_analyses(layer):
    texts = [node.value for node in nodes(layer, ast.Constant) if isinstance(node.value, str)]
    # An example in a command's help is no query of ours, and nor is the one that a notice suggests.
    queries = [text for text in texts if re.search(r"\bSELECT\b|^FROM ", text) and not text.startswith("sql ")]
    assert set(queries) <= {"FROM notices"}


def test_commands_call_no_private_method():
    called = [node.func for node in nodes("cli", ast.Call) if isinstance(node.func, ast.Attribute)]
    foreign = [each.attr for each in called if getattr(each.value, "id", None) != "self"]
    assert [name for name in foreign if name.startswith("_") and name != "__init__"] == []


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_family_has_its_parts(family):
    assert (ROOT / "sql" / family.home).is_dir()
    assert [layer for layer in ("api", "cli", "report") if not find_spec(f"warphouse.{layer}.{family.home}")] == []


def test_no_two_tables_views_or_macros_share_a_name():
    code = "".join(map(scripts.text, scripts.definitions()))
    names = re.findall(r"CREATE (?:OR REPLACE \w+|TABLE IF NOT EXISTS) (\w+)", code)
    assert sorted(names) == sorted(scripts.statements())
    assert set(names) & scripts.created_by(scripts.migrations()).keys() == set()


def test_the_families_list_every_derived_table():
    assert {name for name, kind in scripts.created_by(scripts.definitions()).items() if kind == "table"} == set(DERIVED)


def test_a_comparison_takes_the_t_distribution_once_each_way():
    used = scripts.built_on("compare_runs")
    code = "".join(text for name, text in used.items() if name not in ("t_cdf", "t_quantile"))
    assert (code.count("t_cdf("), code.count("t_quantile(")) == (1, 1)


def test_every_constant_of_the_comparison_is_used():
    constants = tomllib.loads((scripts.SQL / "compare" / "constants.toml").read_text(encoding="utf-8"))
    code = "".join(script.read_text(encoding="utf-8") for script in scripts.definitions())
    assert set(constants) - set(re.findall(r"\{\{(\w+)\}\}", code)) == set()
