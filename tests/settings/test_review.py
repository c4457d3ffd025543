"""Settings that cannot do what they seem to say."""

from types import SimpleNamespace

import pytest

from bot.airflow.links import Links
from bot.airflow.queries import ListDags
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import fleet_of
from bot.doctor.names import review_names
from bot.evidence.query import Unreadable
from bot.runbooks import Library
from bot.settings.load import load_settings
from bot.settings.review import review
from tests.support.fake_airflow import FakeAirflow

PROD = '\n[deployments.prod]\nurl = "http://airflow.test"\n'
ROUTE = "[[alerts.routes]]\n"
DEADLINE = '[[alerts.deadlines]]\nby = "07:00"\n'
READERS = '[[fixes.readers]]\nwho = "U1"\n'
NEVER = '[[fixes.never_retry]]\nreason = "It mails."\n'


@pytest.fixture
def load(tmp_path):
    def load(toml):
        (tmp_path / "dagmedic.toml").write_text(toml + PROD)
        return load_settings(tmp_path / "dagmedic.toml", {})

    return load


@pytest.fixture
def airflow():
    fake = FakeAirflow()
    fake.add_dag("revenue", tags=("finance",), owners=("Data Team",), tasks=("send_mail",))
    fake.add_dag("stock", tags=("ops",))
    return fake


@pytest.fixture
def problems(load, airflow):
    async def problems(toml):
        settings, library = load(toml), Library.load()
        connection = SimpleNamespace(reader=airflow, links=Links("http://airflow.test"))
        names = await review_names(settings, fleet_of({"prod": connection}, settings, library), library)
        return [*review(settings, library.causes), *names]

    return problems


def test_a_text_with_commas_is_a_list(load):
    toml = 'tags = "finance, month end,a[,]b"\ndags = ["a b; c_*", "d"]\nowners = " , "'
    (route,) = load(ROUTE + toml).alerts.routes
    assert (route.tags, route.dags) == (("finance", "month end", "a[,]b"), ("a", "b", "c_*", "d"))
    assert route.owners == ("",), "an empty list would match every DAG"


def test_a_mask_keeps_its_commas_and_anchors_at_each_line(load):
    masker = Masker(load(r"mask = '^C\d{2,4}\b'").mask)
    assert masker.mask("first\nC123 paid") == "first\n*** paid"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (r'mask = "\bC[0-9]+"', r"mask\[1\]: .*single quotes"),
        (r'mask = "C\d+"', "put patterns in single quotes"),
        ("mask = ['a', '(?<=id )x']", r"mask\[2\]: Not a valid pattern"),
        (ROUTE + 'dags = "^sales|stock$"', r"routes\[1\].dags: .*can match nothing"),
        (READERS + 'dags = "prod/revenue"', "no id has '/'"),
        (ROUTE + 'channel = "#a, #b"', "expected one channel"),
        (DEADLINE + 'dag = "revenue_*"', "expected the id of one DAG"),
        ('[slack]\ncommand = "/air flow"', "expected one word"),
    ],
)
def test_what_can_never_work_is_refused(load, toml, message):
    with pytest.raises(UserError, match=message):
        load(toml)


@pytest.mark.parametrize(
    ("toml", "key", "words", "is_error"),
    [
        (DEADLINE + 'dag = "revnue"', "deadlines[1].dag", "Did you mean 'revenue'?", True),
        (DEADLINE + 'dag = "Revenue"', "deadlines[1].dag", "Did you mean 'revenue'?", True),
        (DEADLINE + 'dag = "revenue"\ndays = []', "days", "no day", True),
        ("poll_seconds = 0\n" + DEADLINE + 'dag = "revenue"', "deadlines[1]", "not checked", True),
        (READERS + 'tags = "finanse"', "readers[1].tags", "Did you mean 'finance'?", True),
        (READERS + 'deployments = "prd"', "deployments", "Did you mean 'prod'?", True),
        (READERS + 'dags = "rev.*"', "dags", "write 'rev*'", True),
        (READERS + 'dags = "stock"\ntags = "finance"', "readers[1]", "no DAG matches them all", True),
        (ROUTE + 'causes = "disk_full"', "causes", "Did you mean 'disk-full'?", True),
        (ROUTE + 'owners = "sam"', "owners", "no owner", True),
        (ROUTE + 'dags = "tmp_*"', "dags", "today", False),
        (ROUTE + "dags = []", "dags", "matches everything", False),
        (ROUTE + 'dags = "rev*"\n' + ROUTE + 'dags = "revenue"', "routes[2]", "never reached", True),
        (NEVER + 'tasks = "send_mial"', "tasks", "Did you mean 'send_mail'?", True),
        (NEVER + "tasks = []", "tasks", "protects no task", True),
        ('[[fixes.allow]]\nwho = "U1"\ndags = "stock"\nfixes = "resize-pool"', "fixes", "pools", True),
        ('[alerts]\ncritical_dags = "revenu"', "critical_dags", "no DAG", True),
        ('[reports.aliases]\nsales = "revnue"', "aliases.sales", "no DAG or asset", True),
        ("mask = 'ACME-*'", "mask[1]", "repeats", False),
    ],
)
async def test_what_matches_nothing_is_named(problems, toml, key, words, is_error):
    (problem,) = await problems(toml)
    assert problem.key.endswith(key)
    assert (words in problem.message, problem.is_error) == (True, is_error), problem


async def test_right_settings_have_no_problem(problems):
    routes = [
        'severities = "critical"\ncontinue = true',
        'dags = "revenue"\nowners = "data team"',
        'dags = "rev*"',
        'tags = "Finance, ops"\ncauses = "disk-*"',
        "",
    ]
    rest = [DEADLINE + 'dag = "revenue"', NEVER + 'tasks = "send_*"', '[reports.aliases]\nsales = "revenue"']
    assert await problems("\n".join([*(ROUTE + each for each in routes), *rest])) == []


async def test_a_list_that_cannot_be_read_proves_no_name_wrong(problems, airflow):
    airflow.canned[ListDags] = Unreadable("failed", "HTTP 500")
    (problem,) = await problems(DEADLINE + 'dag = "revenue"')
    assert ("not checked" in problem.message, problem.is_error) == (True, False)
