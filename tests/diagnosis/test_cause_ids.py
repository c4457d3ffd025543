"""Code outside the rules never spells the id of a cause."""

import ast
from pathlib import Path

import bot
from tests.diagnosis.scenery import LIBRARY

ROOT = Path(bot.__file__).parent
# Where causes are found. The demo names its staged incidents after them.
MAY_NAME_CAUSES = ("diagnosis/rules/", "diagnosis/logs/reader.py", "demo/")
# These are also states and reasons, so they count only beside the word "cause".
EVERYDAY_WORDS = {"unknown", "paused", "overlap"}


def ids_in(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=str(value)) if value in LIBRARY.causes and value not in EVERYDAY_WORDS:
                found.add(value)
            case ast.Compare() | ast.keyword() if "cause" in ast.unparse(node).partition("'")[0]:
                values = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
                found |= EVERYDAY_WORDS.intersection(values)
    return found


def test_no_cause_is_a_literal_outside_the_rules():
    files = {path.relative_to(ROOT).as_posix(): path for path in ROOT.rglob("*.py")}
    found = {
        name: ids
        for name, path in files.items()
        if not name.startswith(MAY_NAME_CAUSES) and (ids := ids_in(path.read_text()))
    }
    assert found == {}


def test_the_search_for_literals_finds_them():
    source = 'WAITS = ("pool-full",)\nif row.cause == "paused" or state == "unknown": f(cause="overlap")'
    assert ids_in(source) == {"pool-full", "paused", "overlap"}
