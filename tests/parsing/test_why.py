from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import UserError
from bot.diagnosis.recording import Question
from bot.parsing.arguments import why_arguments

RUN = "scheduled__2026-01-01T00:00:00+00:00"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (" sales\u00a0", Question("sales")),
        ("` sales `", Question("sales")),
        ("“sales”", Question("sales")),
        ("run", Question("run")),
        (f"sales {RUN} load", Question("sales", RUN, "load")),
        (f"sales —run `{RUN}`", Question("sales", RUN)),
        (f"--TASK=load sales run {RUN}", Question("sales", RUN, "load")),
        ("sales run_id=a,b", Question("sales", "a,b")),
        ("sales --task load", Question("sales", None, "load")),
        ("https://a.test/dags/s/grid?task_id=x", Question("https://a.test/dags/s/grid?task_id=x")),
    ],
)
def test_questions_as_people_type_them(text, question):
    assert Question(*why_arguments(text)) == question


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Which DAG"),
        ("sales --run", "needs a value"),
        ("sales --rum x", "option --rum"),
        ("a b c d", "Which"),
    ],
)
def test_an_unclear_question_gets_the_usage(text, message):
    with pytest.raises(UserError, match=message):
        why_arguments(text)


@given(
    st.lists(st.sampled_from(["run", "--task", "is", "=", "`", "'", "a", "--", "?"]) | st.text()).map(
        " ".join
    )
)
def test_any_text_is_a_question_or_a_refusal(text):
    with suppress(UserError):
        assert why_arguments(text)[0]
