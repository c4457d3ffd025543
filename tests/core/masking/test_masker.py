import base64
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import UserError
from bot.core.masking import Masker, strip_controls

PLACES = [
    "password={}",
    "PGPASSWORD={} psql -h db",
    "export AWS_SECRET_ACCESS_KEY={}",
    "{{'password': '{}', 'user': 'etl'}}",
    '{{"client_secret": "{}"}}',
    '"{{\\"api_key\\": \\"{}\\"}}"',
    "token: {}",
    "os.environ['DB_PASSWORD'] = '{}'",
    'conf["api_key"] = "{}"',
    "password: str = '{}'",
    "token: str | None = '{}'",
    'password = """{}"""',
    "DB_PASSWORD_PROD={}",
    "get(url, auth=('etl', '{}'))",
    'HTTPBasicAuth(user, "{}")',
    "postgresql://etl:42/{}@db/shop",
    "X-Api-Key: {}",
    "Server=db;Uid=etl;Pwd={};Encrypt=yes",
    "AccountName=a;AccountKey={};",
    "postgresql://etl:{}@db:5432/shop",
    "redis://:{}@cache",
    "jdbc:mysql://db/shop?user=etl&password={}&ssl=true",
    "https://a.blob.core.windows.net/c?sv=1&sig={}",
    "https://b.s3.amazonaws.com/k?X-Amz-Signature={}",
    "Authorization: Bearer {}",
    "{{'Authorization': 'Basic {}'}}",
    "Cookie: session={}",
    "run --password {} --fast",
    "['run', '--api-key', '{}']",
    "mysql -h db -u etl -p{} shop",
    "sshpass -p {} ssh host",
    "curl -u etl:{} https://example.com",
    "sqlplus etl/{}@db",
    "--conf spark.hadoop.fs.s3a.secret.key={}",
    "CREATE USER etl WITH PASSWORD '{}'",
    "COPY t FROM 's3://b' CREDENTIALS 'aws_access_key_id=a;aws_secret_access_key={}'",
    "<password>{}</password>",
    "https://hooks.slack.com/services/T0/B0/{}",
    "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
]
secrets = st.from_regex(r"[A-Z][0-9][A-Za-z0-9]{16,30}", fullmatch=True)
prose = st.text("abc xyz.\n", max_size=20)


@given(secrets, prose, prose)
def test_a_secret_is_masked_wherever_it_usually_stands(secret, before, after):
    lines = (f"{before} {place.format(secret)} {after}" for place in PLACES)
    assert [line for line in lines if secret[2:] in Masker().mask(line)] == []


@pytest.mark.parametrize(
    "token",
    [
        "AKIA" + "A1" * 8,
        "xoxb-" + "12ab" * 5,
        "ghp_" + "a1" * 18,
        "dapi" + "0f" * 16,
        ".".join(["eyJa1b2c3d4e"] * 3),
    ],
)
def test_a_recognisable_token_is_masked_with_no_name_before_it(token):
    assert Masker().mask(f"sent {token} today") == "sent *** today"


@pytest.mark.parametrize(
    "text",
    [
        'FATAL:  password authentication failed for user "etl"',
        "Access denied for user 'etl'@'10.0.0.9' (using password: YES)",
        "Failed to refresh token: Connection refused",
        "KeyError: 'access_token'",
        "https://example.com:8443/users/me@example.com",
        "Done. PASS=6 WARN=2 ERROR=1 SKIP=0 TOTAL=9",
        "Test failed.\nPass value:100.0\nTolerance:None",
        "commit 3f2a9c1e5b7d4a6f8e0c2b4d6f8a0c2e4b6d8f0a",
    ],
)
def test_the_words_of_an_error_are_kept(text):
    assert Masker().mask(text) == text


@given(st.lists(st.sampled_from(PLACES) | st.text(max_size=10), max_size=5).map(" ".join))
def test_masking_twice_changes_nothing(text):
    once = Masker().mask(text)
    assert Masker().mask(once) == once


def test_the_bots_own_secrets_are_masked_in_each_spelling():
    secret = "p@ss word/1"
    text = f"{secret} {quote(secret, safe='')} {base64.b64encode(secret.encode()).decode().rstrip('=')}"
    assert Masker(secrets=[secret]).mask(text) == "*** *** ***"


def test_a_colour_code_cannot_hide_a_secret():
    assert Masker().mask("pass\x1b[0mword=\x1b[31mhunter22") == "password=***"


def test_a_teams_pattern_masks_its_groups_or_else_its_match():
    masker = Masker([r"customer (\d+)", r"\S+@example\.com"])
    assert masker.mask("customer 41 is ann@example.com") == "customer *** is ***"


def test_a_pattern_that_could_take_for_ever_is_refused_with_the_reason():
    with pytest.raises(UserError, match="no back-references"):
        Masker([r"(a+)\1"])


@given(st.text(st.sampled_from("\x1b[]0;m\x07\x9b\r\n\u202ea\\")))
def test_nothing_that_steers_a_terminal_is_left(text):
    assert all(character.isprintable() or character == "\n" for character in strip_controls(text))
