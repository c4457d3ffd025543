"""A source of evidence that lives outside bot/airflow, from the fetch to the replay."""

import asyncio
import json
from dataclasses import dataclass, replace

import pytest

from bot.airflow import queries
from bot.airflow.queries import AIRFLOW_QUERIES, GetDag
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import Deployment
from bot.diagnosis import recording
from bot.diagnosis.recording import Question, from_json, to_json
from bot.evidence.query import Gap, Query, Unreadable
from bot.evidence.sources import OptionalSource
from bot.evidence.waves import answer_offline
from bot.settings.deployments import DeploymentSettings
from tests.diagnosis.scenery import LIBRARY, Scenery

MASK = Masker().mask
MESSAGE = "Evicted while loading Jane Doe with password=hunter2hunter2"


@dataclass(frozen=True)
class Pod:
    phase: str
    message: str


@dataclass(frozen=True)
class GetPod(Query[Pod]):
    source = "kubernetes"
    recorded_as = "kubernetes.GetPod"
    gap = Gap("the task's pod", "an eviction may be missed")

    name: str

    def masked(self, answer, mask):
        return replace(answer, message=mask(answer.message))


@dataclass(frozen=True)
class Undeclared(Query[Pod]):
    source = "kubernetes"
    recorded_as = "kubernetes.Undeclared"


class Cluster:
    def __init__(self, answer=None):
        self.answer = answer or Pod("Failed", MESSAGE)

    async def read(self, query):
        if isinstance(self.answer, Exception):
            raise self.answer
        return await self.answer() if callable(self.answer) else self.answer


@pytest.fixture(autouse=True)
def known_queries(monkeypatch):
    monkeypatch.setattr(recording, "QUERY_TYPES", (*recording.QUERY_TYPES, GetPod))


def rule(evidence):
    evidence.need(GetDag("orders"), GetPod("orders-load"))
    return evidence.get(GetDag("orders")).dag_id, evidence.get(GetPod("orders-load"))


async def examined(cluster, question=rule, **options):
    airflow = Scenery()
    airflow.add_dag("orders")
    settings = DeploymentSettings(url="http://airflow.test", token="unused")
    others = {"kubernetes": OptionalSource(cluster, MASK, **options)} if cluster else {}
    deployment = Deployment(
        "default", settings, airflow, airflow.links, airflow.rule_config, other_sources=others
    )
    return await deployment.examine(question)


async def test_each_source_answers_its_own_queries_in_one_wave_and_masked():
    read_so_far = []

    def question(evidence):
        read_so_far.append(len(evidence.answers))
        return rule(evidence)

    (dag_id, pod), _ = await examined(Cluster(), question)
    assert read_so_far == [0, 2]
    assert (dag_id, pod.phase) == ("orders", "Failed")
    assert "Jane Doe" in pod.message
    assert "hunter2" not in pod.message


async def test_a_recording_replays_the_answer():
    answer, evidence = await examined(Cluster())
    text = to_json(Question("orders"), evidence, MASK, "masked")
    assert [each["query"] for each in json.loads(text)["answers"]] == ["GetDag", "kubernetes.GetPod"]
    assert answer_offline(rule, from_json(text, LIBRARY)[1]) == answer


async def test_a_recording_is_masked_by_the_masks_of_the_day():
    _, evidence = await examined(Cluster())
    assert "Jane" not in to_json(
        Question("orders"), evidence, lambda text: text.replace("Jane", "*"), "masked"
    )


@pytest.mark.parametrize("excerpts", ["exception-type", "none"])
async def test_the_excerpts_setting_keeps_it_out_of_a_recording(excerpts):
    _, evidence = await examined(Cluster())
    text = to_json(Question("orders"), evidence, MASK, excerpts)
    assert "Jane Doe" not in text
    assert "the task's pod (the excerpts setting" in from_json(text, LIBRARY)[1].unreadable()[0]


@pytest.mark.parametrize(
    ("cluster", "reason"),
    [
        (None, "kubernetes is not set up"),
        (Cluster(Unreadable("forbidden", "this login may not read it")), "this login may not read it"),
        (
            Cluster(UserError("no route with password=hunter2hunter2")),
            MASK("no route with password=hunter2hunter2"),
        ),
        (Cluster(KeyError("status")), "kubernetes could not be read"),
        (Cluster(lambda: asyncio.Event().wait()), "kubernetes did not answer within 0 s"),
    ],
)
async def test_an_unreadable_source_is_listed_and_stops_nothing(cluster, reason):
    answer, evidence = await examined(cluster, timeout_seconds=0)
    assert answer == ("orders", None)
    assert evidence.unreadable() == (f"the task's pod ({reason}), so an eviction may be missed",)


async def test_a_query_that_declares_no_masking_is_neither_answered_nor_recorded():
    pod, evidence = await examined(Cluster(), lambda evidence: evidence.get(Undeclared()))
    assert pod is None
    assert "does not say how to mask it" in evidence.unreadable()[0]
    raw = replace(evidence, answers={Undeclared(): Pod("Failed", MESSAGE)})
    assert json.loads(to_json(Question("orders"), raw, MASK, "masked"))["answers"] == []


def test_every_airflow_query_can_be_replayed_under_a_name_of_its_own():
    declared = {
        each for each in vars(queries).values() if isinstance(each, type) and "recorded_as" in vars(each)
    }
    assert declared == set(AIRFLOW_QUERIES)
    assert len({each.recorded_as for each in recording.QUERY_TYPES}) == len(recording.QUERY_TYPES)
