"""Each store gives the same ending for the same lines. OpenSearch is real. The stand-ins take only what
their API's spec allows: Loki's HTTP reference, botocore's model, and Google's discovery documents."""

import asyncio
import json
import os
import re
from contextlib import aclosing
from datetime import datetime
from types import SimpleNamespace

import pytest
import re2
import urllib3
from aiohttp import web
from botocore.session import get_session
from botocore.validate import validate_parameters

from bot.airflow.auth.hosted import ComposerLogin
from bot.airflow.client.errors import ErrorMessages
from bot.component_logs.queries import GetEnding
from bot.component_logs.search import Line
from bot.component_logs.source import ComponentLogsSource
from bot.component_logs.stores.choosing import store_for
from bot.component_logs.stores.cloud_logging import CloudLogging
from bot.component_logs.stores.files import Files
from bot.core.errors import UserError
from bot.doctor import check_everything
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings
from bot.settings.deployments import DeploymentSettings
from bot.settings.model import Settings
from tests.airflow.test_hosted import aws, google  # noqa: F401 - fixtures
from tests.component_logs.lines import SECOND, child_lost, report, taken
from tests.diagnosis.scenery import HOUR, MINUTE, NOW
from tests.support.opensearch import running_opensearch
from tests.support.scripted import Scripted, connected, refusal

DIED = NOW - 5 * MINUTE
TRY = GetEnding(
    dag_id="orders",
    run_id="manual__1",
    task_id="load",
    map_index=-1,
    try_number=1,
    hostname="worker-1.workers.svc",
    began=NOW - HOUR,
    alive=NOW - 6 * MINUTE,
    until=NOW,
    airflow=2,
)
LINES = (
    Line(TRY.began - SECOND, "worker-1", taken(TRY)),
    Line(DIED - 2 * MINUTE, "worker-1", child_lost("15 (SIGTERM)")),
    Line(DIED - SECOND, "worker-1", "The connection is ready, and nothing was lost"),
    Line(DIED, "worker-1", child_lost()),
    Line(DIED + SECOND, "worker-2", child_lost("11 (SIGSEGV)")),
    Line(DIED + SECOND, "scheduler", report(TRY)),
)
COMPOSER = "https://abc-dot-europe-west1.composer.googleusercontent.com"


def source_for(**settings):
    deployment = DeploymentSettings(url="http://127.0.0.1:1", component_logs=settings)
    return ComponentLogsSource(store_for(SimpleNamespace(settings=deployment)), lambda: NOW)


async def assert_it_finds_the_kill(source):
    async with aclosing_source(source):
        ending = await source.read(TRY)
        assert (ending.kind, ending.when, ending.reported) == ("child", DIED, DIED + SECOND)
        assert "SIGKILL" in ending.text
        assert (await source.check()).startswith("the bot reads")


def aclosing_source(source):
    return aclosing(SimpleNamespace(aclose=source.close))


LAYOUTS = {
    "Airflow 3": lambda line: (
        f"{line.when:%Y-%m-%dT%H:%M:%S.%fZ} [error    ] {line.text} [celery] loc=a.py:1"
    ),
    "Airflow 2": lambda line: f"[{line.when:%Y-%m-%dT%H:%M:%S.000%z}] {{job.py:1}} ERROR - {line.text}",
    "Celery": lambda line: f"[{line.when.astimezone():%Y-%m-%d %H:%M:%S},000: ERROR/MainProcess] {line.text}",
    "colours": lambda line: f"[\x1b[34m{line.when.isoformat()}\x1b[0m] ERROR - {line.text}\r",
    "JSON": lambda line: json.dumps({"event": line.text, "timestamp": line.when.isoformat()}),
    "Docker": lambda line: json.dumps({"log": line.text, "stream": "stderr", "time": line.when.isoformat()}),
    "a kubelet": lambda line: f"{line.when:%Y-%m-%dT%H:%M:%S.%f}000Z stdout F {line.text}",
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
async def test_files(tmp_path, layout):
    for line in LINES:
        with (tmp_path / f"{line.origin}.log").open("a") as file:
            print(layout(line), file=file)
    keep_recent(tmp_path)
    await assert_it_finds_the_kill(source_for(kind="files", paths=f"{tmp_path}/*.log"))


def keep_recent(folder):
    for file in folder.iterdir():
        os.utime(file, (NOW.timestamp(), NOW.timestamp()))


async def test_a_large_file_is_read_only_around_the_window(tmp_path):
    chatter = (Line(DIED + step * MINUTE, "", "x" * 500) for step in range(-4000, 4000))
    lines = sorted((*chatter, *LINES[:4], LINES[5]), key=lambda line: line.when)
    (tmp_path / "worker-1.log").write_text("\n".join(map(LAYOUTS["Airflow 3"], lines)))
    keep_recent(tmp_path)
    files = Files([tmp_path / "*.log"], Budget(megabytes=1, reply_megabytes=0.5))
    await assert_it_finds_the_kill(ComponentLogsSource(files, lambda: NOW))


async def test_doctor_says_when_the_paths_are_wrong(tmp_path):
    with pytest.raises(UserError, match="no log file matches"):
        await source_for(kind="files", paths=f"{tmp_path}/*.log").check()
    (tmp_path / "other.log").write_bytes(b"\xff\x00 not Airflow's")
    with pytest.raises(UserError, match="finds no line of Airflow's"):
        await source_for(kind="files", paths=f"{tmp_path}/*.log").check()


SHIPPERS = {
    "fluent-bit": lambda line, site: {
        "log": line.text,
        "kubernetes": {"pod_name": line.origin},
        "site": site,
    },
    "filebeat": lambda line, site: {"message": line.text, "host": {"name": line.origin}, "site": site},
    "vector": lambda line, site: {"message": line.text, "host": line.origin, "site": site},
}


@pytest.mark.slow
async def test_opensearch():
    with running_opensearch() as url:
        of_staging = Line(DIED + SECOND, "worker-1", child_lost("11 (SIGSEGV)"))
        for shipper, shape in SHIPPERS.items():
            for line, site in (*((each, "prod") for each in LINES), (of_staging, "staging")):
                record = {"@timestamp": line.when.isoformat(), **shape(line, site)}
                address = f"{url}/{shipper}-1/_doc?refresh=true"
                reply = await asyncio.to_thread(urllib3.request, "POST", address, json=record, timeout=120)
                assert reply.status == 201, reply.data
            await assert_it_finds_the_kill(
                source_for(kind="opensearch", url=url, index=f"{shipper}-*", query="site:prod")
            )
        for wrong, said in (
            ({"index": "other"}, "check the address or the index"),
            ({"query": "("}, "the query"),
        ):
            source = source_for(**{"kind": "opensearch", "url": url, "index": "vector-*", **wrong})
            async with aclosing_source(source):
                with pytest.raises(UserError, match=said):
                    await source.check()


def loki(request):
    assert (request.method, request.headers["X-Scope-OrgID"]) == ("GET", "data")
    assert request.headers["Authorization"].startswith("Basic ")
    assert set(request.query) <= {"query", "limit", "start", "end", "direction"}
    selector, _, words = request.query["query"].partition(" |~ ")
    assert selector == '{namespace="airflow"}'
    streams = {}
    for line in reversed(LINES):
        when = int(line.when.timestamp()) * 10**9
        if int(request.query["start"]) <= when < int(request.query["end"]) and re2.search(
            json.loads(words), line.text
        ):
            streams.setdefault(line.origin, []).append([str(when), line.text])
    result = [{"stream": {"pod": pod}, "values": values} for pod, values in streams.items()]
    return {"status": "success", "data": {"resultType": "streams", "result": result}}


def loki_at(server):
    login = {"tenant": "data", "username": "bot", "password": "made-up"}
    return source_for(kind="loki", url=f"{server.url}/", query='{namespace="airflow"}', **login)


async def test_loki():
    async with Scripted() as server:
        server.answers["/loki/api/v1/query_range"] = loki
        await assert_it_finds_the_kill(loki_at(server))


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (refusal(401), "refuses"),
        (refusal(403), "lacks"),
        (refusal(502), "status 502"),
        ({}, "not that of Loki"),
    ],
)
async def test_doctor_says_what_a_server_answered(answer, said):
    async with Scripted() as server, aclosing_source(source := loki_at(server)):
        server.answers["/loki/api/v1/query_range"] = answer
        with pytest.raises(UserError, match=said):
            await source.check()


async def cloudwatch(request):
    """Its first page is empty, its streams show no host, and the DAG processor's log is off."""
    operation = get_session().get_service_model("logs").operation_model("FilterLogEvents")
    asked = json.loads(await request.read())
    assert request.headers["X-Amz-Target"].endswith(".FilterLogEvents")
    assert len(asked["filterPattern"]) <= operation.input_shape.members["filterPattern"].metadata["max"]
    group = asked["logGroupName"].removeprefix("airflow-analytics-")
    if group not in ("Worker", "Scheduler"):
        return web.json_response({"__type": "ResourceNotFoundException"}, status=400)
    words = re.findall(r'\?"([^"]+)"', asked["filterPattern"])
    events = [
        {"logStreamName": f"stream{line.origin[-1]}", "timestamp": when, "message": line.text}
        for line in LINES
        if asked["startTime"] <= (when := int(line.when.timestamp() * 1000)) <= asked["endTime"]
        and line.origin.startswith(group.lower())
        and any(word in line.text for word in words)
    ]
    page = {"events": events} if "nextToken" in asked else {"events": [], "nextToken": "more"}
    validate_parameters(page, operation.output_shape)
    return page


async def test_cloudwatch_needs_no_setting(aws):  # noqa: F811
    async with connected(
        aws.url, platform="mwaa", mwaa_environment="analytics", aws_region="eu-west-1"
    ) as mwaa:
        aws.answers["/"] = cloudwatch
        await assert_it_finds_the_kill(ComponentLogsSource(store_for(mwaa.login), lambda: NOW))
        aws.answers["/"] = lambda _: web.json_response({"__type": "AccessDeniedException"}, status=400)
        refused = await ComponentLogsSource(store_for(mwaa.login), lambda: NOW).read(TRY)
    assert (refused.reason, "logs:FilterLogEvents" in refused.detail) == ("forbidden", True)


@pytest.mark.parametrize(
    ("asked_for", "ok"), [({}, None), ({"component_logs": {"kind": "cloudwatch"}}, False)]
)
async def test_doctor_fails_for_a_missing_right_only_if_the_logs_were_asked_for(aws, tmp_path, asked_for, ok):  # noqa: F811
    aws.answers["/"] = lambda _: web.json_response({"__type": "AccessDeniedException"}, status=400)
    mwaa = {"url": aws.url, "platform": "mwaa", "mwaa_environment": "analytics", "aws_region": "eu-west-1"}
    settings = Settings(
        deployments={"default": mwaa | asked_for},
        slack={"api_url": aws.url},
        database_url=f"sqlite:///{tmp_path}/bot.db",
    )
    (check,) = [
        each for each in (await check_everything(settings))["Airflow"] if each.label == "Component logs"
    ]
    assert (check.ok, "logs:FilterLogEvents" in check.detail) == (ok, True)


async def cloud_logging(request):
    asked = await request.json()
    assert request.headers["Authorization"] == "Bearer made-up"
    assert set(asked) <= {"resourceNames", "filter", "orderBy", "pageSize", "pageToken"}
    assert (asked["resourceNames"], asked["orderBy"]) == (["projects/data"], "timestamp desc")
    assert 'resource.labels.environment_name="prod"' in asked["filter"]
    if "pageToken" not in asked:
        return {"nextPageToken": "more"}
    since, until = map(datetime.fromisoformat, re.findall(r'timestamp[<>]="(.+?)"', asked["filter"]))
    words = re.findall(r'textPayload:"(.+?)"', asked["filter"])
    entries = [
        {"timestamp": line.when.isoformat(), "labels": {"worker_id": line.origin}, "textPayload": line.text}
        for line in reversed(LINES)
        if since <= line.when <= until and any(word.lower() in line.text.lower() for word in words)
    ]
    return {"entries": entries} if entries else {}


async def test_cloud_logging_needs_no_setting(google):  # noqa: F811
    google.key_file.write_text(json.dumps(json.loads(google.key_file.read_text()) | {"project_id": "data"}))
    environments = [
        {"name": f"projects/data/locations/europe-west1/environments/{name}", "config": {"airflowUri": url}}
        for name, url in (("prod", COMPOSER), ("staging", COMPOSER.replace("abc", "xyz")))
    ]
    google.answers |= {
        "/token": {"access_token": "made-up", "expires_in": 3600},
        "/composer/v1/projects/data/locations/europe-west1/environments": {"environments": environments},
        "/logging/v2/entries:list": cloud_logging,
    }
    settings = DeploymentSettings(url=COMPOSER, google_key_file=google.key_file)
    login = ComposerLogin(settings, ErrorMessages("prod", COMPOSER))
    assert isinstance(store_for(login), CloudLogging)
    own = ComponentLogsSettings(kind="cloud-logging")
    store = CloudLogging(own, login, Budget(), address=google.url + "/{service}")
    await assert_it_finds_the_kill(ComponentLogsSource(store, lambda: NOW))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"kind": "files"}, "expected paths"),
        ({"kind": "files", "paths": "a.log", "index": "a"}, "expected no index"),
        ({"kind": "Elasticsearch", "url": "http://127.0.0.1:1"}, "expected index"),
        ({"kind": "loki", "url": "http://127.0.0.1:1", "query": "airflow"}, "stream selector"),
        ({"kind": "loki", "url": "http://127.0.0.1:1", "query": "{}", "username": "a"}, "a password"),
        ({"kind": " Cloud Logging"}, 'only with platform = "composer"'),
    ],
)
def test_wrong_settings_say_what_to_change(settings, said):
    with pytest.raises(ValueError, match=said):
        source_for(**settings)
