import pytest

from bot.core.errors import UserError
from bot.settings.fields import parse_duration
from bot.settings.load import load_settings

AIRFLOW = {"AIRFLOW_API_URL": "http://airflow.test:8080", "AIRFLOW_AUTH_TOKEN": "made-up-token"}
STAGING = '[deployments.staging]\nurl = "https://staging.test"\ntoken = "another-token"\n'


@pytest.fixture
def load(tmp_path):
    def load(toml="", encoding="utf-8", **environment):
        file = tmp_path / "dagmedic.toml"
        file.write_bytes(toml.encode(encoding))
        return load_settings(file, environment)

    return load


def test_the_file_adds_deployments_and_the_environment_wins(load):
    settings = load('channel = "#file"\n' + STAGING, DAGMEDIC_CHANNEL="#environment", **AIRFLOW)
    assert (list(settings.deployments), settings.channel) == (["staging", "default"], "#environment")


def test_values_as_people_paste_them(load):
    settings = load(
        DAGMEDIC_OPERATORS=" u012ab3cd, <@U0456|sam> ;<!subteam^S0789> ",
        DAGMEDIC_CHANNEL="https://example.slack.com/archives/C0123ABC",
        DAGMEDIC_LISTEN='"0.0.0.0:8000"',
        DAGMEDIC_EXCERPTS="None\r",
        DAGMEDIC_POLL_SECONDS="",
    )
    assert settings.operators == ("U012AB3CD", "U0456", "S0789")
    assert (settings.channel, settings.listen) == ("C0123ABC", ("0.0.0.0", 8000))
    assert (settings.excerpts, settings.poll_seconds) == ("none", 30)


def test_a_file_saved_on_windows(load):
    assert list(load(STAGING.replace("\n", "\r\n"), encoding="utf-8-sig").deployments) == ["staging"]


def test_secrets_come_from_files_and_other_variables(load, tmp_path):
    (tmp_path / "token").write_text("from-a-file\n")
    settings = load(
        'callback_token = { env = "ELSEWHERE" }\n' + STAGING.replace('"another-token"', '{ file = "token" }'),
        ELSEWHERE="from-a-variable",
        SLACK_BOT_TOKEN_FILE=str(tmp_path / "token"),
    )
    assert settings.callback_token.get_secret_value() == "from-a-variable"
    assert settings.slack.bot_token == settings.deployments["staging"].token
    assert {"from-a-file", "from-a-variable"} <= set(settings.secrets())


def test_a_databases_password_is_a_secret_by_itself(load):
    settings = load(DAGMEDIC_DATABASE_URL="postgresql://bot:p%40ss-word@db.test/bot")
    assert "p@ss-word" in settings.secrets()


@pytest.mark.parametrize(
    ("toml", "environment", "message"),
    [
        ("chanel = 'x'", {}, "chanel: unknown key. Did you mean channel?"),
        (STAGING + "pasword = 'x'", {}, "deployments.staging.pasword: unknown key. Did you mean password?"),
        ("[[alerts.routes]]\nDags = 'x'", {}, r"alerts.routes\[1\].Dags: unknown key. Did you mean dags?"),
        ("[deployments.prod]\ntoken = 'x'", {}, "deployments.prod.url: this key is required"),
        ("channel = “#alerts”", {}, "line 1.*curly quotes"),
        ("channel\u00a0= 'alerts'", {}, "line 1.*no-break"),
        ("```toml\nchannel = 'alerts'\n```", {}, "line 1.*copied from Markdown"),
        ("excerpts = 'some'", {}, "excerpts: expected 'masked', 'exception-type' or 'none'"),
        ("callback_token = { file = 'absent' }", {}, "callback_token: cannot read absent"),
        (STAGING + STAGING.replace("staging]", "Staging]"), {}, "differ only in letter case"),
        ("x = " + "[" * 5000, {}, "nested too deeply"),
        ("#" * 1_000_001, {}, "larger than the limit"),
        ("", {"DAGMEDIC_POLL_SECONDS": "often"}, "DAGMEDIC_POLL_SECONDS: expected a valid number"),
        ("", {"DAGMEDIC_LISTEN": "localhost"}, "DAGMEDIC_LISTEN: expected host:port"),
        ("", {"DAGMEDIC_OPERATORS": "@sam"}, "DAGMEDIC_OPERATORS: expected a Slack user"),
        ("", {"DAGMEDIC_DATABASE_URL": "mysql://u:hunter2@h/d"}, "DAGMEDIC_DATABASE_URL: expected sqlite"),
        ("", {"DAGMEDIC_OPERATOR": "U1"}, "Did you mean DAGMEDIC_OPERATORS?"),
        ("", {"AIRFLOW_URL": "http://airflow.test"}, None),
        ("", {"DAGMEDIC_PORT": "tcp://10.0.0.1:3000", "DAGMEDIC_CALLBACK_URL": "http://bot.test"}, None),
        ("", {"AIRFLOW_API_URL": "ftp://airflow.test"}, "AIRFLOW_API_URL: expected an address"),
        ("", {"AIRFLOW_API_URL": "http://a.test", "AIRFLOW_USERNAME": "bot"}, "AIRFLOW_.*password"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_key(load, toml, environment, message):
    if message is None:
        assert load(toml, **environment).deployments == {}
        return
    with pytest.raises(UserError, match=message) as raised:
        load(toml, **environment)
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_not_utf8_says_so(load):
    with pytest.raises(UserError, match="Save it as UTF-8"):
        load(STAGING, encoding="utf-16")


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("2 Hours", 7200), ("1h 30m", 5400), ("1.5d", 129600)]
)
def test_durations(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "30", "2 months", "-1h", "1h soon"])
def test_a_duration_needs_a_known_unit(text):
    with pytest.raises(ValueError, match="expected a duration"):
        parse_duration(text)
