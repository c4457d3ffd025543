"""How findings refer to runs, tasks and DAGs."""

from collections.abc import Iterable
from datetime import datetime
from textwrap import shorten

from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import Levenshtein

from bot.airflow.model import UNMAPPED, DagDetails, Run, TaskInstance, indexed_name
from bot.core.text import Text, code, dated, listing, quoted, say
from bot.diagnosis.findings import Fix, Subject
from bot.diagnosis.ticks import zone_named

LONGEST_NOTE = 300
NEAR_SCORE = 70
RIVAL_MARGIN = 10  # a name further behind the likeliest only shares its prefix


def dag_subject(dag_id: str) -> Subject:
    return Subject(kind="dag", dag_id=dag_id)


def run_subject(run: Run) -> Subject:
    return Subject(kind="run", dag_id=run.dag_id, run_id=run.run_id)


def task_subject(instance: TaskInstance) -> Subject:
    return Subject(
        kind="task",
        dag_id=instance.dag_id,
        run_id=instance.run_id,
        task_id=instance.task_id,
        map_index=instance.map_index,
        try_number=instance.try_number,
    )


def run_fix(remedy: str, run: Run) -> Fix:
    return Fix(remedy=remedy, dag_id=run.dag_id, run_id=run.run_id)


def task_fix(remedy: str, instance: TaskInstance) -> Fix:
    return Fix(
        remedy=remedy,
        dag_id=instance.dag_id,
        run_id=instance.run_id,
        task_id=instance.task_id,
        map_index=None if instance.map_index == UNMAPPED else instance.map_index,
    )


def task_name(instance: TaskInstance) -> Text:
    name = code(indexed_name(instance.task_id, instance.map_index))
    if instance.map_label:  # it comes from the run's data, so it is shown only where a log may be
        return name.with_detail(say("{} ({})", name, instance.map_label))
    return name


def on_host(instance: TaskInstance) -> Text:
    """Goes into a sentence, with its own space in front. Empty if no worker is known."""
    return say(" on `{}`", instance.hostname) if instance.hostname else Text()


def note_on(work: Run | TaskInstance | None) -> tuple[Text, ...]:
    """What a person wrote on it in Airflow."""
    if work is None or not work.note:
        return ()
    return (say("The note says: {}", quoted(shorten(work.note, LONGEST_NOTE, placeholder="…"))),)


def names(values: Iterable[str], most: int = 3) -> Text:
    return listing(map(code, dict.fromkeys(values)), most)


def run_name(run: Run) -> Text:
    """Names a run in a sentence. Airflow's own ids are long, so only a custom id is shown."""
    if "__" not in run.run_id:
        return say("run `{}`", run.run_id)
    kind = "" if run.run_type == "scheduled" else f"{run.run_type} "
    return say("the {}run of {}", kind, dated(run_date(run)))


def run_date(run: Run) -> datetime:
    """The date in the run's id, by which people find it: its logical date on Airflow 2, its due time on 3."""
    date = run.logical_date
    return date if date and date.isoformat() in run.run_id else run.run_after


def dated_in(date: datetime, details: DagDetails | None) -> str:
    """A logical date, data interval or `start_date`, as its DAG's source and Airflow show it."""
    return dated(date, zone_named(details.timezone) if details else None)


def near_names(typed: str, known: Iterable[str]) -> list[str]:
    """The names that resemble the given one, likeliest first."""
    matches = process.extract(
        typed,
        list(known),
        scorer=_likeness,
        processor=utils.default_process,
        score_cutoff=NEAR_SCORE,
        limit=3,
    )
    return [name for name, score, _ in matches if score > matches[0][1] - RIVAL_MARGIN]


def misspelt_as(name: str, known: Iterable[str]) -> str | None:
    """A name that differs only by a slip or in letter case. Sharing a long prefix is not enough."""
    near = process.extractOne(
        name, list(known), scorer=Levenshtein.distance, processor=str.lower, score_cutoff=2
    )
    return near[0] if near else None


def _likeness(typed: str, name: str, **_: object) -> float:
    """How alike two names are. A part of a name, or reordered words, score a little less than a typo."""
    return max(fuzz.ratio(typed, name), 0.85 * fuzz.token_set_ratio(typed, name))
