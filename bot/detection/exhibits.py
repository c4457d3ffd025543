"""Asks the rules, and keeps what they saw."""

import asyncio
import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

import structlog

from bot.core.errors import UserError
from bot.deployments.fleet import Deployment
from bot.detection.fallback import OWN_FAULT
from bot.diagnosis.evidence import Evidence, Result
from bot.diagnosis.recording import Question, to_json
from bot.evidence.not_checked import not_checked
from bot.incidents.alert import Alert
from bot.runtime import Runtime

LONGEST_DIAGNOSIS = timedelta(minutes=2)  # less than a job may take, so that the job can still say something

log = structlog.get_logger()


async def diagnose(
    deployment: Deployment, question: Callable[[Evidence], Result], otherwise: Callable[[str], Result]
) -> tuple[Result, Evidence | None]:
    """Whatever goes wrong, there is an answer: `otherwise` is given the reason as a clause."""
    try:
        async with asyncio.timeout(LONGEST_DIAGNOSIS.total_seconds()):
            return await deployment.examine(question)
    except (UserError, TimeoutError) as error:
        log.warning("no diagnosis", error=str(error))
        return otherwise("Airflow stopped answering while I looked"), None
    except Exception:
        log.exception("the diagnosis failed")
        return otherwise(OWN_FAULT), None


def not_checked_in(evidence: Evidence | None) -> tuple[str, ...]:
    return not_checked(evidence) if evidence else ()


def recording_of(runtime: Runtime, sighting: Alert) -> Any:
    """In the form that `dagmedic why --replay` reads."""
    if sighting.evidence is None:
        return None
    question = Question(
        sighting.dag_id or PurePosixPath(sighting.subject).stem, sighting.run_id, sighting.task_id
    )
    return json.loads(to_json(question, sighting.evidence, runtime.masker.mask, runtime.settings.excerpts))
