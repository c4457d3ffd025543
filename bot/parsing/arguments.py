"""Reads the words after a command's name, as far as that needs no look-up in Airflow."""

import re
from collections.abc import Sequence

from bot.core.errors import UserError
from bot.parsing.intents import Takes
from bot.parsing.sentences import Sentence, Word, sentence_of
from bot.parsing.vocabulary import BEFORE_A_REASON, CONJUNCTIONS, COURTESIES, NEVER_A_TASK, PADDING, POINTERS
from bot.parsing.words import bare

_WHY_USAGE = "Write: why my_dag, and optionally --run RUN_ID and --task TASK_ID."


def is_plain(sentence: Sentence, takes: Takes, *, is_fix: bool) -> bool:
    """Whether it is written as `help` shows it. It must have a word."""
    first, *rest = sentence.words
    if first.is_ordinary:
        return False
    if not rest:
        return not re.search(r"(?i)'s|…|\.\.\.", first.typed) or first.is_quoted
    if sentence.has(CONJUNCTIONS) or sentence.is_listed_after(1):
        return False
    if takes == "dates" and sentence.has(frozenset({"to"})):  # a range
        return any(word.is_number for word in rest[:2])
    if is_fix:  # a task may be called `start`, so the last word may be English
        return not any(word.is_ordinary for word in rest[:-1]) and rest[-1].lower not in NEVER_A_TASK
    if takes == "count" and len(rest) == 1 and rest[0].is_number:
        return True
    if len(rest) % 2 == 0 and all(word.lower in ("run", "task") for word in rest[::2]):
        return not any(word.is_ordinary or word.day for word in rest[1::2])
    return len(rest) <= 2 and rest[0].is_run_id


def why_arguments(text: str) -> tuple[str, str | None, str | None]:
    """The DAG, run and task of `my_dag [RUN [TASK]]`. `--run` and `--task` may leave out their dashes."""
    sentence = sentence_of(text)
    if sentence.options:
        raise UserError(f"I do not know the option {sentence.options[0].partition('=')[0]}. {_WHY_USAGE}")
    dag, *rest = [word.typed for word in sentence.words] or [""]
    named = {"run": sentence.run_id, "task": sentence.task_id}
    while len(rest) > 1 and rest[0].lower() in named:
        label, value, *rest = rest
        named[label.lower()] = value
    run_id, task_id = (value or (rest.pop(0) if rest else None) for value in named.values())
    if rest or not dag:
        raise UserError(f"Which DAG? {_WHY_USAGE}")
    return dag, bare(run_id), bare(task_id)


def before_the_reason(typed: Sequence[Word]) -> Sentence:
    """The words of a pause or a mute up to its length of time or its reason."""
    head: list[Word] = []
    for word in typed:
        has_name = any(each.may_be_name for each in head)
        continues = word.lower in CONJUNCTIONS or (head and head[-1].lower in CONJUNCTIONS)
        if (
            word.is_number
            or word.lower in BEFORE_A_REASON
            or (word.is_ordinary and has_name and not continues)
        ):
            break
        if word.lower in ("a", "an", "next") and any(each.lower == "for" for each in head):
            break
        if head and head[-1].lower in POINTERS and word.lower not in CONJUNCTIONS | PADDING:
            break
        head.append(word)
    return Sentence(tuple(head))


def reason_in(rest: Sequence[Word]) -> list[str]:
    """The length of time and the reason, from the words that follow the names."""
    while rest and rest[0].lower in PADDING | COURTESIES and rest[0].lower != "a":
        rest = rest[1:]
    text = re.sub(r"(?i)^for the next (?=\d)", "", " ".join(word.typed for word in rest))
    return re.sub(r"(?i)^for the next ", "for 1 ", text).split()
