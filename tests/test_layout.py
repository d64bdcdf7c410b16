"""Imports run one way, as the table on the contributing page says."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]


def test_a_module_imports_only_from_the_rows_above_it():
    page = "\n".join(
        cell.source for cell in nbformat.read(ROOT / "nbs/contributing.ipynb", 4).cells
    )
    rows = re.findall(r"^\| (`.*?) \|", page.split("## Layout")[1], re.MULTILINE)
    level = {name: i for i, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    for path in (ROOT / "nmf_nb").rglob("[!_]*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                for target in (f"{module}.{alias.name}".split(".") for alias in node.names):
                    assert target[0] != "nmf_nb" or level[target[1]] <= level[parts[1]], (
                        path,
                        target,
                    )
