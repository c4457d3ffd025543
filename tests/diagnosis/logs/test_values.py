"""Values from a log fill the advice, stay text, and go wherever log text is withheld."""

import json
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.advice.adviser import Adviser
from bot.advice.as_json import finding_json
from bot.core.text import Span, join, say
from bot.diagnosis.findings import Diagnosis, Subject
from bot.diagnosis.logs import LogVerdict
from bot.diagnosis.logs.failure import VALUES
from bot.diagnosis.logs.finding import finding_from_log
from bot.diagnosis.logs.wording import LONGEST_VALUE, filled
from bot.runbooks import Library, RunbookContext
from tests.support.log_reading import verdict_of
from tests.support.log_scripts import LAYOUTS, airflow_2

LIBRARY = Library.load()
ADVISER = Adviser(LIBRARY, RunbookContext())
TASK = Subject(kind="task", dag_id="sales", task_id="work")
CANARY = "canary7"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"host": "db", "port": "1"}, "call db on 1, or ping db"),
        ({"host": "db"}, "call db, or ping db"),
        ({"host": "a; rm x"}, "call a; rm x"),
        ({"host": "-f"}, "call -f"),
        ({"port": "1"}, "call the host"),
    ],
)
def test_the_first_choice_whose_values_are_known_is_used(values, words):
    text = filled("call [{host}[ on {port}]|the host][, or `ping {host}`]", values.get)
    assert (str(text.in_detail()), str(text)) == (words, "call the host")


def test_a_value_outside_brackets_takes_its_sentence_with_it():
    text = filled("{host} is locked", {"host": "erp"}.get, otherwise="It is locked")
    assert (str(text.in_detail()), str(text)) == ("erp is locked", "It is locked")


@given(st.text("`*[]|{}host\n ", min_size=1, max_size=400).filter(str.strip))
def test_a_value_is_one_short_span_of_text(value):
    start, span = filled("see [{host}|it]", {"host": value}.get).detailed
    assert (start, span.kind) == (Span("plain", "see "), "quoted")
    assert len(span.value) <= LONGEST_VALUE
    assert "\n" not in span.value


def test_both_forms_survive_in_a_longer_sentence():
    text = join([say("{} failed: {}", "load", filled("[{host}|it] is down", {"host": "db"}.get)), "ok"])
    assert (str(text), str(text.in_detail())) == (
        "load failed: it is down, ok",
        "load failed: db is down, ok",
    )


@pytest.mark.parametrize("cause", sorted({signature.cause for signature in LIBRARY.signatures}))
def test_no_value_of_any_signature_outlives_withholding(cause):
    for signature in LIBRARY.get(cause).signatures:
        values = dict.fromkeys([*VALUES, *signature.group_names], CANARY)
        for advice in (each.advice for each in (signature, *signature.cases)):
            verdict = LogVerdict(
                cause,
                advice.confidence,
                advice.retry,
                filled(advice.summary, values.get, signature.title),
                "failure",
                next_step=filled(advice.next, values.get),
                retry_reason=filled(advice.because, values.get),
                branch=advice.branch,
                values=values,
            )
            root = finding_from_log(verdict, TASK)
            assert CANARY in json.dumps(asdict(root))
            # Code that prints a summary without asking for its detail, as `status` does, gets no values.
            assert CANARY not in f"{root.summary} {root.next_step} {root.retry_reason}"
            finding = replace(root, root=root, summary=say("behind it: {}", root.summary))
            for excerpts in ("exception-type", "none"):
                limited = finding.limited_to(excerpts)
                assert CANARY not in json.dumps(asdict(limited))
            assert str(ADVISER.next_step(limited))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_answer_names_the_host_only_where_log_text_is_allowed(layout):
    error = f'OperationalError: could not translate host name "{CANARY}.io" to address: Name does not resolve'
    finding = finding_from_log(verdict_of(layout(f"FAIL\n! {error}")), TASK)
    answer = finding_json(finding, ADVISER)
    assert CANARY in answer["summary"]
    assert CANARY in answer["next_step"]
    assert CANARY in repr(ADVISER.card(finding).headline)
    assert f"getent hosts {CANARY}.io" in ADVISER.runbook(finding).confirm
    limited = finding.limited_to("none")
    assert CANARY not in repr(
        [finding_json(limited, ADVISER), ADVISER.full_answer(Diagnosis(findings=(limited,)))]
    )
    assert str(limited.summary) == "a host name did not resolve"


def test_a_runbook_shows_only_the_branch_that_applies():
    finding = finding_from_log(verdict_of(airflow_2("FAIL\n! OSError: Name or service not known")), TASK)
    for each in (finding, finding.limited_to("none")):
        assert "certificate" not in ADVISER.runbook(each).markdown()
    assert "certificate" in LIBRARY.render("network", RunbookContext()).markdown()


def test_a_secret_in_an_error_is_masked_in_the_advice():
    verdict = verdict_of(airflow_2("FAIL\n! ValueError: cannot use postgres://me:hunter2222@db/shop"))
    assert "postgres://" in str(verdict.summary.in_detail())
    assert "hunter2222" not in repr(verdict)


@pytest.mark.parametrize("root", ["airflow", "***"])
@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (["dags/sales.py:load"], {"origin": "dag", "location": "sales.py:12", "function": "load"}),
        (
            ["dags/sales.py:load", "requests/api.py:get", "urllib3/pool.py:open", "<frozen os>:stat"],
            {"origin": "library", "library": "requests", "location": "sales.py:12"},
        ),
        (
            ["{}/providers/cncf/kubernetes/operators/pod.py:execute"],
            {"origin": "provider", "provider": "apache-airflow-providers-cncf-kubernetes", "file": None},
        ),
        (["{}/models/taskinstance.py:run"], {"origin": "airflow", "file": None, "airflow": "2"}),
    ],
)
def test_the_frames_say_whose_code_raised(root, frames, expected):
    script = "\n".join(["FAIL\n! OddError: odd", *(f"@ {frame.format(root)}" for frame in frames)])
    values = verdict_of(airflow_2(script)).values
    assert {name: values.get(name) for name in expected} == expected
