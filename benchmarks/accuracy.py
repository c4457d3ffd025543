"""Scores what `dagmedic explain` says about labelled logs: the cause, the retry outlook and the advice.

    python -m benchmarks.accuracy FOLDER              # logs beside an index.tsv that has a `file` column
    python -m benchmarks.accuracy --clones FOLDER     # the logs in public-logs.tsv, from OWNER+NAME clones

The labels are model-labelled. Each is a regular expression, and an empty one is not scored:

    cause, also_ok   the right cause, and others that are acceptable; `none` means that the task succeeded
    retry            the right outlook
    says             is found in the summary or the next step
    never            is found nowhere in the answer

The signatures are tuned on all of public-logs.tsv. For a fair figure, give new logs with `--addresses`.
"""

import argparse
import csv
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bot.core.masking import Masker
from bot.questions.explain import Explainer
from bot.runbooks import Library

PUBLIC_LOGS = Path(__file__).with_name("public-logs.tsv")

_SUCCESS = {"cause": "none", "confidence": "high", "retry": "unclear", "summary": "", "next_step": ""}
_OPPOSITE = {"helps": "futile", "futile": "helps"}
# Whether each measure counts what is wanted, or what is not.
_MEASURES = {
    "acceptable cause": True,
    "confidently wrong": False,
    "key thing in the summary or next step": True,
    "key thing in the next step": True,
    "says what it must never say": False,
    "right retry outlook": True,
    "opposite retry outlook": False,
    "false alarm": False,
}


@dataclass(frozen=True)
class LabelledLog:
    name: str
    labels: dict
    data: bytes


def logs_in_folder(folder):
    for row in _rows(folder / "index.tsv"):
        yield LabelledLog(row["file"], row, (folder / row["file"]).read_bytes())


def logs_in_clones(addresses, clones):
    for number, row in enumerate(_rows(addresses), start=1):
        clone = clones / row["repo"].replace("/", "+")
        clone = clone / "repo" if (clone / "repo" / "HEAD").exists() else clone
        shown = subprocess.run(
            ["git", "-C", clone, "show", f"{row['commit']}:{row['path']}"], capture_output=True, check=False
        )
        if shown.returncode:
            raise SystemExit(f"Row {number} cannot be read from {clone}: {shown.stderr.decode().strip()}")
        yield LabelledLog(f"{number:03}", row, shown.stdout)


def _rows(index):
    return csv.DictReader(index.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)


def answer_for(data, library):
    findings = json.loads(Explainer(library, Masker()).explain([data]).to_json())["findings"]
    return findings[0] if findings else _SUCCESS


def score(labels, answer):
    """Maps each measure that these labels allow to whether it holds for this answer."""
    causes = "|".join([labels["cause"], *labels.get("also_ok", "").split(",")])
    acceptable = bool(re.fullmatch(causes, answer["cause"]))
    scores = {
        "acceptable cause": acceptable,
        "confidently wrong": not acceptable and answer["confidence"] == "high",
    }
    if labels["cause"] == "none":
        scores["false alarm"] = not acceptable
    if says := labels.get("says"):
        both = f"{answer['summary']} {answer['next_step']}"
        scores["key thing in the summary or next step"] = _is_found(says, both)
        scores["key thing in the next step"] = _is_found(says, answer["next_step"])
    if never := labels.get("never"):
        words = [answer["summary"], answer["next_step"], answer.get("retry_reason") or ""]
        scores["says what it must never say"] = _is_found(
            never, "\n".join(words + answer.get("evidence", []))
        )
    if retry := labels.get("retry"):
        right = bool(re.fullmatch(retry, answer["retry"]))
        scores["right retry outlook"] = right
        scores["opposite retry outlook"] = not right and _OPPOSITE.get(answer["retry"]) in retry.split("|")
    return scores


def _is_found(pattern, text):
    return bool(re.search(pattern, text, re.IGNORECASE))


def _report(log, answer, misses):
    wanted = {name: log.labels.get(name) for name in ("cause", "also_ok", "retry", "says", "never")}
    print(f"{log.name}: {'; '.join(misses) or 'right'}")
    print("  wanted:", ", ".join(f"{name}={value}" for name, value in wanted.items() if value))
    print(f"  {answer['cause']} ({answer['confidence']}, {answer['retry']}): {answer['summary']}")
    print(f"  next: {answer['next_step']}")


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="folders of logs, each with an index.tsv")
    parser.add_argument("--clones", type=Path, help="a folder of clones, each named OWNER+NAME")
    parser.add_argument("--addresses", type=Path, default=PUBLIC_LOGS, help="the list of logs in the clones")
    parser.add_argument("--cause", help="score only the logs whose label allows this cause")
    parser.add_argument("--show", choices=("totals", "misses", "answers"), default="totals")
    arguments = parser.parse_args()
    if not (arguments.folders or arguments.clones):
        parser.error("give a folder of logs, or --clones")
    return arguments


def main():
    arguments, library = _arguments(), Library.load()
    sets = {str(folder): logs_in_folder(folder) for folder in arguments.folders}
    if arguments.clones:
        sets[arguments.addresses.name] = logs_in_clones(arguments.addresses, arguments.clones)
    for title, logs in sets.items():
        scored = []
        for log in logs:
            if (
                arguments.cause
                and not score(log.labels, _SUCCESS | {"cause": arguments.cause})["acceptable cause"]
            ):
                continue
            answer = answer_for(log.data, library)
            scored.append(score(log.labels, answer))
            misses = [
                f"no {name}" if _MEASURES[name] else name
                for name, holds in scored[-1].items()
                if holds != _MEASURES[name]
            ]
            if arguments.show == "answers" or (misses and arguments.show == "misses"):
                _report(log, answer, misses)
        print(f"== {title}")
        for name in _MEASURES:
            if counted := [scores[name] for scores in scored if name in scores]:
                print(f"{name}: {sum(counted)} of {len(counted)} ({sum(counted) / len(counted):.0%})")


if __name__ == "__main__":
    main()
