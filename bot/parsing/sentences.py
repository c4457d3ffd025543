"""Classifies a command's words by their shape: ordinary English, an id, a run id, a number or an option."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.core.errors import UserError
from bot.parsing.vocabulary import CONJUNCTIONS, ORDINARY
from bot.parsing.words import phrases, spellings
from bot.settings.time_intervals import WEEK

_CONTRACTION = re.compile(r"'(?:s|re|ve|ll|d)$", re.I)
_CHAT_MARKUP = re.compile(r"<[@#!][^>]*>\W*|(?::[\w+-]+:)+\W*")
_OPTION = re.compile(r"(?:--?|(?=\w+=))([a-z][\w-]*)(?:=(.*))?", re.I)
_NUMBER = re.compile(r"#?\d[\d:./T+Z-]*(?:[a-z]{0,2}|mins?|hours?|days?)", re.I)
_RUN_ID = re.compile(r"\w+__\d{4}-\d\d-\d\d.*")
_ID_MARK = re.compile(r"_|[^\W\d][.-]?\d|\w\w\.\w|[\w*]/[\w*]|\*$|^\*")


@dataclass(frozen=True)
class Word:
    typed: str
    name: str  # without the punctuation around it, or a possessive
    is_quoted: bool = False

    @property
    def lower(self) -> str:
        return self.name.lower().replace("'", "")

    @property
    def is_ordinary(self) -> bool:
        return not self.is_quoted and (self.lower in ORDINARY or not re.search(r"[\w*]", self.name))

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.fullmatch(self.name))

    @property
    def is_run_id(self) -> bool:
        return bool(_RUN_ID.fullmatch(self.name))

    @property
    def may_be_name(self) -> bool:
        return not (self.is_ordinary or self.is_number or self.is_run_id)

    @property
    def is_id(self) -> bool:
        """No English word looks like this, so it was meant as a name even if Airflow does not know it."""
        return self.may_be_name and (self.is_quoted or bool(_ID_MARK.search(self.name)))

    @property
    def day(self) -> datetime | None:
        with suppress(ValueError):
            return datetime.strptime(self.name, "%Y-%m-%d").replace(tzinfo=UTC)
        return None

    @property
    def weekday(self) -> int | None:
        """Monday is 0. Such a word is not ordinary, since a DAG or a run may be called so."""
        return WEEK.index(self.lower) if self.lower in WEEK and not self.is_quoted else None


@dataclass(frozen=True)
class Sentence:
    words: tuple[Word, ...]
    run_id: str | None = None
    task_id: str | None = None
    options: tuple[str, ...] = ()  # other than --run and --task

    @property
    def is_terse(self) -> bool:
        """Whether it has only names and numbers, and no English."""
        return not any(word.is_ordinary for word in self.words)

    def has(self, vocabulary: frozenset[str]) -> bool:
        return any(word.lower in vocabulary and not word.is_quoted for word in self.words)

    def is_listed_after(self, position: int) -> bool:
        """Whether this word follows the one before as in "a, b" or "a and b"."""
        if not 0 < position < len(self.words):
            return False
        before = self.words[position - 1]
        return before.lower in CONJUNCTIONS or before.typed.endswith(",")


def words_of(text: str) -> list[Word]:
    return [word for phrase, is_quoted in phrases(text) for word in _split(phrase, is_quoted=is_quoted)]


def sentence_of(text: str) -> Sentence:
    """Takes the options out of the words."""
    plain: list[Word] = []
    options, named = [], {}
    remaining = phrases(text)
    while remaining:
        phrase, is_quoted = remaining.pop(0)
        option = None if is_quoted else _OPTION.fullmatch(phrase)
        if option and (name := option[1].lower().removesuffix("_id").removesuffix("-id")) in ("run", "task"):
            if not (option[2] or remaining):
                raise UserError(f"--{name} needs a value.")
            named[name] = option[2] or remaining.pop(0)[0]
        elif option and phrase.startswith("-"):
            options.append(phrase)
        else:
            plain += _split(phrase, is_quoted=is_quoted)
    return Sentence(tuple(plain), named.get("run"), named.get("task"), tuple(options))


def _split(phrase: str, *, is_quoted: bool) -> list[Word]:
    """People leave out the space after a comma or an ellipsis."""
    found = []
    is_whole = is_quoted or "://" in phrase
    for typed in [phrase] if is_whole else filter(None, re.split(r"(?<=,)|(?<=\.\.\.)|(?<=…)", phrase)):
        name = "" if _CHAT_MARKUP.fullmatch(typed) else (spellings(typed.rstrip("…")) or [""])[-1]
        if typed.count("*") == 1:  # a pattern, as against bold type
            name = typed.strip("`,;:?!")
        found.append(Word(typed, _CONTRACTION.sub("", name).strip("`"), is_quoted or "`" in typed))
    return found
