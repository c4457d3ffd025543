"""However a log was copied, and whatever else it holds, its cause stays the same."""

import json
import re

import pytest

from tests.support.log_reading import samples, verdict_of

STAMP = "[2025-01-01T00:00:00.000+0000]"
TRACEBACK = 'Traceback (most recent call last):\n  File "/opt/airflow/dags/alerts.py", line 9, in send\n'


def each_line(change):
    return lambda log: "\n".join(change(line) for line in log.split("\n"))


def as_cloud_logging(log):
    return json.dumps(
        [{"textPayload": line, "timestamp": "2025-01-01T00:00:00Z"} for line in log.split("\n")]
    )


def after_an_outage_that_passed(log):
    outage = f"{STAMP} {{a.py:1}} WARNING - Retrying\n{TRACEBACK}ConnectionResetError: [Errno 104] reset\n"
    return outage + f"{STAMP} {{a.py:1}} INFO - Connected to the server\n" + log


def with_a_failing_callback(log):
    if "Task failed with exception" not in log:
        return log
    error = "SlackApiError: The server responded with: {'ok': False, 'error': 'invalid_auth'}"
    return f"{log}\n{STAMP} {{ti.py:1}} ERROR - Error in callback at index 0: send\n{TRACEBACK}{error}\n"


COPIES = {
    "Windows line ends and a byte-order mark": lambda log: "\ufeff" + log.replace("\n", "\r\n"),
    "UTF-16, as PowerShell redirects": lambda log: log.encode("utf-16"),
    "after a file was truncated in place": lambda log: b"\0" * 4096 + log.encode(),
    "colours": each_line(lambda line: f"\x1b[32m{line}\x1b[0m"),
    "blank lines between the lines": lambda log: log.replace("\n", "\n\n"),
    "indented, as in a ticket": each_line(lambda line: f"    {line}"),
    "quoted, as in an email": each_line(lambda line: f"> {line}"),
    "in a code fence": lambda log: f"This failed last night:\n```\n{log}\n```\nAny idea?",
    "docker compose logs": each_line(lambda line: f"airflow-worker-1  | {line}"),
    "kubectl logs --timestamps": each_line(lambda line: f"2025-01-01T00:00:00.123456789Z {line}"),
    "CloudWatch's console": each_line(lambda line: f"2025-01-01T00:00:00.123+01:00\t{line}"),
    "journalctl": each_line(lambda line: f"Jan 01 00:00:00 etl-1 airflow[812]: {line}"),
    "Cloud Logging's export": as_cloud_logging,
    "MWAA's doubled braces": lambda log: re.sub(r"\] (\{\w+\.py:\d+\})", r"] {\1}", log),
    "after an outage that passed": after_an_outage_that_passed,
    "with a failing callback": with_a_failing_callback,
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_the_cause_survives(copy):
    assert [name for name, log, causes in samples() if verdict_of(copy(log)).cause not in causes] == []
