"""Code from a runbook, as the reader sees it, is run by a real shell, SQLite and Python."""

import ast
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from bot.advice.markdown import blocks_of
from bot.core.blocks import Preformatted
from bot.runbooks import Library
from bot.runbooks.library import EXAMPLE
from bot.runbooks.model import Passage
from bot.runbooks.templates import render

VALUES = [
    "plain",
    "a`echo x`b",
    "`",
    "```",
    "~~~ x",
    "it's; echo x",
    'say "$(echo x)" $HOME!',
    "'\"'\"",
    "a\necho x",
    "* # & | > (x)",
]


def shown(source, value):
    (block,) = blocks_of(
        render(Passage(source=source, file=Path("x.md"), line=1), replace(EXAMPLE, run_id=value))
    )
    if isinstance(block, Preformatted):
        return block.content
    (code,) = (span.value for span in block.text.spans if span.kind == "code")
    return code


def printed(command, folder):
    return subprocess.run(
        ["sh", "-c", command], cwd=folder, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize("word", ["{{ run_id | quote }}", "{{ run_id }}", "'{{ run_id }}'", '"{{ run_id }}"'])
@pytest.mark.parametrize("around", ["Run `CODE` now.", "```sh\n# don't wait\nCODE\n```", "~~~\nCODE\n~~~"])
def test_a_shell_gets_the_value_as_one_word(word, around, tmp_path):
    source = around.replace("CODE", f"printf '[%s]' {word}")
    for value in [*VALUES, "ends in \\"]:
        if (word, around[0], value) != ("{{ run_id }}", "~", "a\necho x"):  # only spaces: it may be a table
            assert printed(shown(source, value), tmp_path) == f"[{value}]".replace("\n", " ")


def test_a_long_value_keeps_its_closing_quote(tmp_path):
    command = shown("`printf %s {{ run_id | quote }}`", "a b" * 400)
    assert printed(command, tmp_path) == ("a b" * 400)[:499] + "…"


@pytest.mark.parametrize("value", VALUES)
def test_sql_and_python_get_the_value_as_one_string(value, tmp_path):
    queries = [
        shown("`SELECT '{{ run_id }}'`", value),
        shown("```sql\n-- what's this\nSELECT\n  '{{ run_id }}'\n```", value),
        printed(shown("`printf %s \"SELECT '{{ run_id }}'\"`", value), tmp_path),
    ]
    programs = [shown('`("{{ run_id }}")`', value), shown("```python\n'{{ run_id }}'\n```", value)]
    with closing(sqlite3.connect(":memory:")) as database:
        results = [database.execute(query).fetchone()[0] for query in queries]
    assert {*results, *map(ast.literal_eval, programs)} == {value.replace("\n", " ")}


@pytest.mark.parametrize("value", VALUES[:-2])
def test_a_name_alone_in_code_is_shown_as_it_is(value):
    assert shown("See `{{ run_id }}`.", value) == value


def test_our_own_commands_quote_what_a_log_or_a_dag_chose():
    context = replace(EXAMPLE, facts={"host": "w`echo x`", "pool": "p`echo x`"}, platform="self-hosted")
    assert "describe pod 'w`echo x`'" in Library.load().render("zombie", context).markdown()
    assert "pools set 'p`echo x`' 1" in Library.load().render("pool-missing", context).markdown()
