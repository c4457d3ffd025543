"""Writes one short script of a task's life as a log in each of Airflow's layouts.

LEVEL text                      a record of Airflow's or of an operator's
| text                          a line that the task or its child process printed
! Type: message                 an exception under the record above; the first of a chain comes first
@ path:function                 one of its frames; `dags/…` is the user's, anything else a library's
+ text                          a further line of the record or of the exception's message
> text                          a line with no prefix, such as a row of the audit log
FAIL, BASH n, POD, OK           Airflow's usual words for those endings
"""

import json
from dataclasses import dataclass, field

TIME = "2026-03-01T04:00:00.000"
_START_ON_3 = "INFO ::group::Pre Execute\nINFO DAG bundles loaded: dags-folder\n"
_ENDINGS = {
    "FAIL": ["ERROR Task failed with exception"],
    "BASH": [
        "INFO Command exited with return code {}",
        "ERROR Task failed with exception",
        "! airflow.exceptions.AirflowException: Bash command failed. "
        "The command returned a non-zero exit code {}.",
        "@ airflow/operators/bash.py:execute",
    ],
    "POD": [
        "INFO Deleting pod: work-x7k2",
        "ERROR Task failed with exception",
        "! airflow.exceptions.AirflowException: Pod work-x7k2 returned a failure.",
        "@ airflow/providers/cncf/kubernetes/operators/pod.py:cleanup",
    ],
    "OK": ["INFO Done. Returned value was: None"],
}


@dataclass
class Raised:
    type: str
    message: str
    frames: list = field(default_factory=list)


@dataclass
class Record:
    level: str  # "|" when printed, ">" when bare
    text: str
    chain: list = field(default_factory=list)


def _steps(script):
    for line in script.strip().split("\n"):
        word, _, rest = line.strip().partition(" ")
        for step in [each.format(rest) for each in _ENDINGS[word]] if word in _ENDINGS else [line.lstrip()]:
            yield step.partition(" ")[::2]


def _records(script):
    records = []
    for mark, text in _steps(script):
        if mark == "!":
            records[-1].chain.append(Raised(*text.partition(": ")[::2]))
        elif mark == "@":
            path, _, function = text.rpartition(":")
            root = "/opt/airflow/" if path.startswith("dags/") else "/usr/lib/python3.12/site-packages/"
            records[-1].chain[-1].frames.append((path if path[0] in "/<" else root + path, function))
        elif mark == "+" and records[-1].chain:
            records[-1].chain[-1].message += f"\n{text}"
        elif mark == "+":
            records[-1].text += f"\n{text}"
        else:
            records.append(Record(mark, text))
    for record in records:
        for raised in record.chain:
            raised.frames = raised.frames or [("/opt/airflow/dags/sales.py", "work")]
    return records


def _text_record(record):
    if record.level == ">":
        return record.text
    source, level = ("subprocess.py:93", "INFO") if record.level == "|" else ("base.py:84", record.level)
    tracebacks = [
        "Traceback (most recent call last):\n"
        + "".join(f'  File "{path}", line 12, in {name}\n    step()\n' for path, name in raised.frames)
        + f"{raised.type}: {raised.message}".removesuffix(": ")
        for raised in record.chain
    ]
    chain = "\n\nDuring handling of the above exception, another exception occurred:\n\n".join(tracebacks)
    return f"[{TIME}+0000] {{{source}}} {level} - {record.text}\n{chain}".rstrip()


def airflow_2(script):
    records = _records(script)
    steps = [record.text for record in records]
    ending = []
    if "Task failed with exception" in steps:
        ending = ["Marking task as FAILED. dag_id=sales, task_id=work", "Task exited with return code 1"]
    elif steps[-1].startswith("Done. Returned"):
        ending = ["Marking task as SUCCESS. dag_id=sales, task_id=work", "Task exited with return code 0"]
    records = [
        Record("INFO", "Starting attempt 1 of 1"),
        *records,
        *(Record("INFO", text) for text in ending),
    ]
    return "\n".join(map(_text_record, records)) + "\n"


def _json_record(record):
    if record.level == ">":
        return record.text
    logger, level = ("task.stdout", "info") if record.level == "|" else ("task", record.level.lower())
    stacks = [
        {
            "exc_type": raised.type.rpartition(".")[2],
            "exc_value": raised.message,
            "frames": [{"filename": path, "lineno": 12, "name": name} for path, name in raised.frames],
        }
        for raised in reversed(record.chain)
    ]
    fields = {"timestamp": f"{TIME}Z", "level": level, "event": record.text, "logger": logger}
    return json.dumps(fields | ({"error_detail": stacks} if stacks else {}))


def airflow_3(script):
    return "\n".join(map(_json_record, _records(_START_ON_3 + script))) + "\n"


def _ui_record(record):
    if record.level == ">":
        return record.text
    lines = [f"[2026-03-01 04:00:00] {record.level.replace('|', 'INFO')} - {record.text}"]
    for raised in reversed(record.chain):
        lines.append(f"{raised.type.rpartition('.')[2]}: {raised.message}")
        lines += [f'File "{path}", line 12 in {name}\n' for path, name in raised.frames]
    return "\n".join(lines)


def airflow_3_ui(script):
    return "\n".join(map(_ui_record, _records(_START_ON_3 + script))) + "\n"


LAYOUTS = (airflow_2, airflow_3, airflow_3_ui)
