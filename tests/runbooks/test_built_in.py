from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import get_args

import pytest

from bot.diagnosis.logs.failure import VALUES
from bot.runbooks import Library, RunbookContext, templates
from bot.runbooks.catalogue import as_markdown
from bot.runbooks.files import read_file
from bot.runbooks.library import BUILT_IN_FOLDER, EXAMPLE
from bot.runbooks.model import Platform

DOCS = Path(__file__).parents[2] / "docs"
LIBRARY = Library.load()
CONTEXTS = [
    RunbookContext(),
    *(replace(EXAMPLE, airflow=major, platform=name) for major, name in product((2, 3), get_args(Platform))),
]


@pytest.mark.parametrize("cause", LIBRARY.causes)
def test_every_part_renders_for_each_version_and_platform(cause):
    for passage, context in product(LIBRARY.get(cause).parts.values(), CONTEXTS):
        text = templates.render(passage, context)
        assert text
        assert not any(mark in text for mark in ("TODO", "$DAG_ID", "{%"))
        assert context.dag_id is None or "<dag_id>" not in text


def test_a_setting_is_named_as_that_version_names_it():
    old, new = (LIBRARY.render("zombie", replace(EXAMPLE, airflow=major)).markdown() for major in (2, 3))
    assert "scheduler_zombie_task_threshold" in old
    assert "task_instance_heartbeat_timeout" in new
    assert "scheduler_zombie_task_threshold" not in new


def test_the_page_of_causes_is_current():
    """To renew it: dagmedic runbooks list --markdown > docs/causes.md"""
    assert (DOCS / "causes.md").read_text() == as_markdown(LIBRARY)


def test_the_manual_names_every_variable():
    manual = (DOCS / "runbooks.md").read_text()
    assert [name for name in (*templates.VARIABLES, *VALUES) if f"`{name}" not in manual] == []


def test_each_file_passes_the_checks_that_start_up_leaves_out():
    assert {read_file(path).cause for path in BUILT_IN_FOLDER.glob("*.md")} == set(Library.load().causes)
