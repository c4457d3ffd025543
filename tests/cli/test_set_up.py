"""`why`, `doctor`, `manifest` and `serve` as real processes, on good settings and bad."""

from importlib.metadata import version

import pytest
import yaml

from bot.demo.airflow import free_port
from bot.demo.chat.workspace import ALL_SCOPES, ARCHIVED
from tests.support.bot import bot_environment
from tests.support.simulated import SimulatedAirflow
from tests.support.terminal import dagmedic


@pytest.fixture
async def airflow():
    async with SimulatedAirflow() as simulated:
        simulated.fail("sales", error="ValueError: \x1b[31mred\x1b]0;title\x07 [bold]text")
        simulated.succeed("stock")
        yield simulated


@pytest.fixture
def everything(airflow, slack, tmp_path):
    return bot_environment(tmp_path, slack, free_port()) | airflow.environment()


async def test_why_prints_the_promised_json(airflow):
    ran = await dagmedic("why", "sales", "--json", environment=airflow.environment())
    finding = ran.json["findings"][0]
    assert (ran.code, ran.json["not_checked"]) == (0, [])
    assert (finding["cause"], finding["retry"] in ("helps", "futile", "unclear")) == ("code-error", True)
    assert finding["confidence"] in ("high", "medium", "low")
    assert all(isinstance(text, str) and text for text in (finding["summary"], *finding["evidence"]))
    healthy = await dagmedic("why", "stock", "--json", environment=airflow.environment())
    assert (healthy.code, healthy.json["findings"]) == (0, [])


async def test_a_log_cannot_drive_the_terminal(airflow):
    ran = await dagmedic("why", "sales", environment=airflow.environment())
    assert "[bold]text" in ran.out
    assert {"\x1b", "\x07"}.isdisjoint(ran.out)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"AIRFLOW_API_URL": ""}, "Set AIRFLOW_API_URL"),
        ({"AIRFLOW_API_URL": "localhost:8080"}, "AIRFLOW_API_URL: expected an address that starts with http"),
        ({"AIRFLOW_PASSWORD": "mistyped"}, "username or password is wrong"),
        ({"DAGMEDIC_CONFIG": "/no/such.toml"}, "Cannot read the settings file"),
    ],
)
async def test_why_without_an_answer_says_so_in_one_line(airflow, change, words):
    ran = await dagmedic("why", "sales", "--json", environment=airflow.environment() | change)
    assert words in ran.complaint


async def test_doctor_passes_a_good_set_up_and_changes_nothing(airflow, slack, everything):
    ran = await dagmedic("doctor", environment=everything)
    assert (ran.code, ran.out.splitlines()[0].strip()) == (0, "Ready to serve."), ran.out
    assert (airflow.writes.total(), slack.calls("chat.postMessage")) == (0, [])


async def test_doctor_lists_every_fault_with_its_remedy(slack, everything):
    slack.workspace.scopes = set(ALL_SCOPES) - {"commands"}
    faults = {"AIRFLOW_PASSWORD": "mistyped", "SLACK_APP_TOKEN": "xapp-old", "DAGMEDIC_CHANNEL": ARCHIVED}
    ran = await dagmedic("doctor", "--json", environment=everything | faults)
    remedies = " ".join(check["detail"] for check in ran.json["checks"] if check["ok"] is False)
    assert (ran.code, ran.json["faults"]) == (1, 4)
    for words in ("Check AIRFLOW_USERNAME", "Copy SLACK_APP_TOKEN", "Add commands", "archived"):
        assert words in remedies
    assert "mistyped" not in ran.out


async def test_doctor_catches_a_deadline_for_a_mistyped_dag(everything, tmp_path):
    (tmp_path / "typo.toml").write_text('[[alerts.deadlines]]\ndag = "sails"\nby = "07:00"')
    changes = {"DAGMEDIC_CONFIG": str(tmp_path / "typo.toml"), "DAGMEDIC_POLL_SECONDS": "30"}
    ran = await dagmedic("doctor", "--json", environment=everything | changes)
    (fault,) = (check for check in ran.json["checks"] if check["ok"] is False)
    assert (ran.code, fault["label"]) == (1, "alerts.deadlines[1].dag")
    assert "Did you mean 'sales'?" in fault["detail"]


async def test_the_version_is_the_packages():
    ran = await dagmedic("--version")
    assert (ran.code, ran.out.strip()) == (0, f"dagmedic {version('dagmedic')}")


async def test_the_minimal_manifest_says_what_it_costs():
    full, minimal = await dagmedic("manifest"), await dagmedic("manifest", "--minimal")
    scopes = [set(yaml.safe_load(ran.out)["oauth_config"]["scopes"]["bot"]) for ran in (full, minimal)]
    assert scopes[1] == {"commands", "chat:write"}
    assert scopes[1] < scopes[0] <= ALL_SCOPES
    assert all(scope in minimal.err for scope in scopes[0] - scopes[1])
    assert yaml.safe_load(full.out)["settings"]["socket_mode_enabled"] is True


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"SLACK_BOT_TOKEN": ""}, "SLACK_BOT_TOKEN is not set"),
        ({"SLACK_APP_TOKEN": ""}, "SLACK_APP_TOKEN"),
        ({"DAGMEDIC_DATABASE_URL": "mysql://db/bot"}, "DAGMEDIC_DATABASE_URL: expected sqlite"),
    ],
)
async def test_serve_refuses_bad_settings_in_one_line(everything, change, words):
    assert words in (await dagmedic("serve", environment=everything | change)).complaint
