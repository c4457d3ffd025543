"""Logs of releases that cannot send ndjson."""

import json

import pytest
from aiohttp import web

from bot.airflow.json_logs import JsonLog
from bot.airflow.queries import GetLog
from tests.support.scripted import Scripted, connected, refusal

PATH = "/dags/sales/dagRuns/a/taskInstances/load/logs/1"
LOG = GetLog("sales", "a", "load", finished=False)
FAILURE = {
    "level": "error",
    "event": "Task failed with exception",
    "error_detail": [{"exc_type": "KeyError", "exc_value": "'währung' at postgresql://etl:hunter22@db/x"}],
}


def chatter(count):
    return [{"level": "info", "event": f'row {number} }},{{"event": ]'} for number in range(count)]


async def breaks_off(request):
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    request.transport.close()
    return response


def serving(*pages, ndjson):
    def answer(request):
        if request.headers["Accept"] == "application/x-ndjson":
            return ndjson
        number = int(request.query.get("token", 0))
        token = str(number + 1) if number + 1 < len(pages) else None
        return {"content": pages[number], "continuation_token": token}

    return answer


@pytest.mark.parametrize(
    ("version", "ndjson"), [("3.0.0", refusal(406)), ("3.0.6", refusal(500)), ("3.0.6", breaks_off)]
)
async def test_the_log_is_read_as_json_and_ndjson_is_not_tried_again(version, ndjson):
    async with Scripted(version) as server, connected(server.url) as connection:
        server.on(PATH, serving(chatter(8000), [FAILURE], ndjson=ndjson))
        log = await connection.reader.read(LOG)
        server.requests.clear()
        assert await connection.reader.read(LOG) == log
    assert log.complete
    assert "KeyError: 'währung'" in log.text
    assert "hunter22" not in log.text
    assert [each.headers["Accept"] for each in server.asked("/logs/1")] == ["application/json"] * 2


async def test_a_document_past_the_limit_keeps_its_start_and_is_not_called_whole():
    async with Scripted("3.0.1") as server, connected(server.url, log_megabytes=0.1) as connection:
        server.on(PATH, serving(chatter(20_000), ndjson=refusal(406)))
        log = await connection.reader.read(LOG)
    assert not log.complete
    assert "INFO - row 500 " in log.text


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_records_are_the_same_wherever_the_chunks_end(size):
    records = [*chatter(5), FAILURE]
    sent = json.dumps({"content": records, "continuation_token": "a.b-c"}, ensure_ascii=False).encode()
    log = JsonLog(sent[start : start + size] for start in range(0, len(sent), size))
    assert [json.loads(line) for line in b"".join(log).splitlines()] == records
    assert log.token == "a.b-c"
