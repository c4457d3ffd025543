"""The `why` question, as the chat and the terminal both put it."""

from dataclasses import replace

from bot.core.errors import UserError
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Diagnosis
from bot.diagnosis.recording import Question
from bot.diagnosis.why import why
from bot.parsing.locate import Located
from bot.parsing.words import spellings, words

_USAGE = "Write: why my_dag, and optionally --run RUN_ID and --task TASK_ID."


def parse_question(text: str) -> Question:
    """Takes `my_dag [RUN [TASK]]` or `my_dag --run RUN --task TASK`."""
    plain, named = _options_apart(words(text))
    if not plain or len(plain) + len(named) > 3:
        raise UserError(f"Which DAG? {_USAGE}")
    dag, *rest = plain
    ids = [named.get(option) or (rest.pop(0) if rest else "") for option in ("run", "task")]
    return Question(dag, *map(_bare, ids))


def _options_apart(remaining: list[str]) -> tuple[list[str], dict[str, str]]:
    plain: list[str] = []
    named: dict[str, str] = {}
    while remaining:
        word = remaining.pop(0)
        flag, equals, value = word.partition("=")
        option = flag.lstrip("-").lower()
        follows_the_dag = len(plain) == 1 and remaining
        if option in ("run", "task") and (equals or word.startswith("-") or follows_the_dag):
            if not (value or remaining):
                raise UserError(f"--{option} needs a value. {_USAGE}")
            named[option] = value or remaining.pop(0)
        elif word.startswith("--"):
            raise UserError(f"I do not know the option {flag}. {_USAGE}")
        else:
            plain.append(word)
    return plain, named


def _bare(word: str | None) -> str | None:
    return next(iter(spellings(word or "")), None)


def question_about(located: Located, run_id: str | None, task_id: str | None) -> Question:
    """A run or task that was typed wins over one in a pasted link."""
    return Question(located.dag_id, _bare(run_id) or located.run_id, _bare(task_id) or located.task_id)


async def ask_why(located: Located, question: Question) -> tuple[Diagnosis, Evidence]:
    diagnosis, evidence = await located.deployment.examine(
        lambda evidence: why(evidence, question.dag_id, question.run_id, question.task_id)
    )
    silent = (f"{name} did not answer, and may have a DAG of this name too" for name in located.silent)
    return replace(diagnosis, not_checked=(*diagnosis.not_checked, *silent)), evidence
