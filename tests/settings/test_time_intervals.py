"""Time intervals as people write them, and the manual's whole example."""

from datetime import datetime
from pathlib import Path

import pytest
from pydantic import ValidationError

from bot.detection.rehearsal import Rehearsal
from bot.incidents.quiet_hours import is_within, quiet_until
from bot.incidents.routing import DagMetadata, Occasion, Routing
from bot.runbooks import Library
from bot.settings.alerts import AlertSettings, Route
from bot.settings.load import load_settings
from bot.settings.review import review
from tests.support.runtime import words_of

COMPANY = Path(__file__).parents[2] / "docs" / "company.toml"


def at(text):
    return datetime.fromisoformat(f"2026-{text}+00:00")


@pytest.mark.parametrize(
    ("interval", "inside", "outside"),
    [
        ({"times": "22:00-07:00", "days": "Fri"}, "03-07T06:59", "03-06T06:59"),
        ({"times": ["9am to 5pm"], "weekdays": ["monday:friday"]}, "03-06T16:59", "03-07T12:00"),
        ({"times": "8:00 – 9:00, 18:00-24:00"}, "03-02T23:59", "03-03T00:00"),
        ({"days": "sat - mon"}, "03-02T23:59", "03-03T00:00"),
        ({"days_of_month": "-2:-1", "months": "feb"}, "02-27T00:00", "03-30T00:00"),
        ({"days_of_month": [1, 15]}, "03-15T12:00", "03-14T12:00"),
        ({"times": "09:00-10:00", "timezone": "europe/berlin"}, "03-29T07:30", "03-28T07:30"),
    ],
)
def test_an_interval_holds_when_it_says(interval, inside, outside):
    settings = AlertSettings(time_intervals={"it": interval})
    assert [is_within(settings, ["it"], at(each)) for each in (inside, outside)] == [True, False]


def test_quiet_hours_that_touch_end_together():
    settings = AlertSettings(time_intervals={"off": [{"times": "18:00-09:00"}, {"days": "sat, sun"}]})
    assert quiet_until(settings, ["off"], at("03-06T19:00")) == at("03-09T09:00")
    assert quiet_until(settings, ["outside off"], at("03-06T10:00")) == at("03-06T18:00")
    assert quiet_until(settings, ["removed"], at("03-06T19:00")) is None


def test_quiet_hours_that_never_end_hold_nothing_back():
    assert quiet_until(AlertSettings(time_intervals={"always": {}}), ["always"], at("03-06T19:00")) is None


@pytest.mark.parametrize(
    ("alerts", "message"),
    [
        ({"time_intervals": {"it": {"times": "09:00"}}}, "expected a range"),
        ({"time_intervals": {"it": {"days": "mo-fr"}}}, "expected a day"),
        ({"time_intervals": {"it": {"days_of_month": "5:1"}}}, "expected days"),
        ({"routes": [{"quiet_during": "nite"}]}, "no time interval 'nite'"),
        ({"routes": [{"mention": "@everyone"}]}, "a handle such as"),
        ({"deadlines": [{"tags": "a", "by": "7am", "within": "1h"}]}, "either `by`"),
        ({"deadlines": [{"by": "7am"}]}, "either `dag`"),
    ],
)
def test_a_mistake_is_named(alerts, message):
    with pytest.raises(ValidationError, match=message):
        AlertSettings(**alerts)


def test_a_mention_is_an_id_or_a_handle():
    route = Route(mention="@Data-OnCall, sre1 <@U012AB3CD|ana> @u012ab3cd @here S0FINANCE")
    assert route.mention == ("@data-oncall", "@sre1", "U012AB3CD", "U012AB3CD", "here", "S0FINANCE")
    assert Route(mention="@support24 @SRE @U012AB3CD").mention == ("@support24", "@sre", "U012AB3CD")


def test_the_manuals_company_is_told_as_its_comments_say(snapshot):
    secrets = dict.fromkeys(("AIRFLOW_PROD_TOKEN", "AIRFLOW_STAGING_TOKEN", "PAGERDUTY_KEY"), "secret")
    settings, library = load_settings(COMPANY, secrets), Library.load()
    assert list(review(settings, library.causes)) == []
    dags = (DagMetadata("ledger", ("finance", "tier-1")), DagMetadata("churn", owners=("data-science",)))
    answers = []
    for dag in dags:
        rehearsal = Rehearsal(Routing(settings, library), "prod", dag, Occasion(at("03-28T02:00")))
        answers.append(
            words_of(rehearsal.message(dag.dag_id, rehearsal.cases(["code-error"], at_any_time=True)))
        )
    assert "\n\n".join(answers) == snapshot
