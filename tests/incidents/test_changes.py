"""The bot keeps copies of DAG files, names a bad deploy in one alert, and notices its mending."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.airflow.model import DagDetails, Edit
from bot.airflow.queries import GetPresentSource, ListEdits, ListProviders
from bot.deployments.copies import copies
from tests.incidents.harness import ANALYST, REFUSED, traceback

GOOD = (
    "\n" * 9 + '@task\ndef load(row):\n    total = row["amount_eur"]\n    Hook("warehouse_db").put(total)\n'
    "\n@task\ndef notify():\n    print(1)\n"
)
BAD = GOOD.replace("amount_eur", "amount")
FIRST, SECOND, THIRD = (digit * 40 for digit in "abc")
TREE = f"https://git.example.com/data/dags/tree/{FIRST}"


def raised_in(file, error="KeyError: 'amount'"):
    return traceback(error, f"/opt/airflow/dags/{file}").replace("    work()\n", "")


def deploy(airflow, dag_ids, source, commit=None):
    for dag_id in dag_ids:
        airflow.add_dag(dag_id, source=source, bundle_version=commit, details=DagDetails(bundle_url=TREE))


def run(airflow, dag_id, log=None):
    state, commit = "failed" if log else "success", airflow.dags[dag_id].bundle_version
    its_run = airflow.add_run(dag_id, state, took=timedelta(seconds=20), bundle_version=commit)
    return airflow.add_task(its_run, "load", state, log=log)


async def working(bot, dag_ids=("orders",), commit=None, minutes=2):
    deploy(bot.airflow, dag_ids, GOOD, commit)
    await bot.passes(steps=minutes, minutes=minutes)
    for dag_id in dag_ids:
        run(bot.airflow, dag_id)
    await bot.passes(steps=2, minutes=2)


async def broken(bot, commit=None):
    await working(bot, commit=commit and FIRST)
    deploy(bot.airflow, ["orders"], BAD, commit)
    await bot.passes(steps=2, minutes=12)
    run(bot.airflow, "orders", raised_in("orders.py"))
    await bot.polls()


async def stored_texts(bot):
    async with bot.service.database.transaction() as transaction:
        return list(await transaction.scalars(sa.select(copies.c.text).filter_by(file=":orders.py")))


@pytest.mark.parametrize(("commit", "origin"), [(None, "an edit to orders.py"), (SECOND, "commit bbbbbbb")])
async def test_a_bad_deploy_leads_the_alert_and_its_revert_is_noted_once(bot, commit, origin):
    await broken(bot, commit)
    (alert,), (post,) = bot.alerts(), bot.posts()
    assert f"new since {origin}" in alert.splitlines()[0]
    assert '- total = row["amount_eur"]\n+ total = row["amount"]' in alert
    assert "Next: Revert or mend orders.py, line 12." in alert
    assert "A retry alone will not help" in alert
    assert ("Compare aaaaaaa…bbbbbbb" in alert) == bool(commit)

    await bot.passes(minutes=4)
    deploy(bot.airflow, ["orders"], GOOD, commit and THIRD)
    await bot.passes(minutes=4)
    (note,) = bot.thread(post)
    assert "orders.py was reverted" in note
    assert "A retry should help" in bot.alerts()[0]
    assert "Next: Retry it on the new code." in bot.alerts()[0]


@pytest.mark.parametrize("source", [BAD, BAD.replace("print(1)", "print(2)"), f"{BAD}# Reviewed\n"])
async def test_a_later_commit_that_leaves_the_task_alone_changes_nothing(bot, source):
    await broken(bot, SECOND)
    deploy(bot.airflow, ["orders"], source, THIRD)
    await bot.passes(minutes=4)
    assert bot.thread(bot.posts()[0]) == []
    assert "A retry alone will not help" in bot.alerts()[0]


async def test_an_edit_that_airflow_parses_only_after_the_failure_is_the_cause_and_not_the_cure(bot, airflow):
    await working(bot)
    await bot.callback(run(airflow, "orders", raised_in("orders.py")))
    await bot.passes(steps=1, seconds=10)
    deploy(airflow, ["orders"], BAD)
    await bot.passes(steps=4, minutes=2)
    assert "new since an edit to orders.py" in bot.alerts()[0]
    assert bot.thread(bot.posts()[0]) == []


async def test_with_no_change_the_alert_says_so(bot, airflow):
    await working(bot)
    run(airflow, "orders", raised_in("orders.py", "KeyError: 'amount_eur'"))
    await bot.polls()
    assert "Nothing that I can see has changed since the last success." in bot.alerts()[0]


@pytest.mark.parametrize(
    ("file", "words"), [("{}.py", "new since commit bbbbbbb"), ("helpers.py", "first seen on commit bbbbbbb")]
)
async def test_a_deploy_that_breaks_thirty_dags_is_one_alert_that_names_the_commit(bot, airflow, file, words):
    marts = [f"mart_{number:02}" for number in range(30)]
    await working(bot, marts, FIRST, minutes=4)
    deploy(airflow, marts, BAD if "{" in file else GOOD, SECOND)
    await bot.passes(steps=1, minutes=1)
    for dag_id in marts:
        run(airflow, dag_id, raised_in(file.format(dag_id)))
    await bot.polls()
    (alert,) = bot.alerts()
    assert "30 DAGs" in alert.splitlines()[0]
    assert words in alert.splitlines()[0]


async def test_different_errors_on_one_commit_stay_apart_when_nothing_ties_them_to_it(bot, airflow):
    await working(bot, ["orders", "stock"], FIRST)
    deploy(airflow, ["orders", "stock"], GOOD, SECOND)
    await bot.passes(steps=2, minutes=2)
    run(airflow, "orders", raised_in("orders.py"))
    run(airflow, "stock", raised_in("stock.py", "KeyError: 'sku'"))
    await bot.polls()
    assert ["new since" in alert for alert in bot.alerts()] == [False, False]
    assert "the change is in a file that I cannot see" in bot.alerts()[0]


async def test_only_an_edit_to_its_own_connection_is_noted(bot, airflow, clock):
    await working(bot)
    run(airflow, "orders", REFUSED)
    await bot.polls()
    for name in ("crm_api", "warehouse_db"):
        airflow.edits.append(Edit(kind="connection", names=(name,), verb="edited", when=clock(), owner="ada"))
        await bot.passes(steps=3, minutes=3)
    (note,) = bot.thread(bot.posts()[0])
    assert "the connection warehouse_db was edited by ada" in note


async def test_an_upgrade_of_the_provider_that_fails_leads(bot, airflow):
    airflow.providers = {"apache-airflow-providers-http": "5.0.0", "apache-airflow-providers-ssh": "4.0.0"}
    await bot.passes(steps=1, minutes=11)
    await working(bot)
    airflow.providers = {"apache-airflow-providers-http": "6.0.0", "apache-airflow-providers-ssh": "4.1.0"}
    error = (
        "ImportError: cannot import name 'SimpleHttpOperator' from 'airflow.providers.http.operators.http'"
    )
    run(airflow, "orders", raised_in("orders.py", error))
    await bot.polls()
    assert "new since apache-airflow-providers-http went to 6.0.0" in bot.alerts()[0]
    assert "Also changed: apache-airflow-providers-ssh 4.0.0 → 4.1.0." in bot.alerts()[0]


async def test_after_a_commit_the_dags_that_ran_last_are_copied_first_within_the_budget(bot, airflow):
    dag_ids = [f"dag_{number:02}" for number in range(20)]
    await working(bot, dag_ids, FIRST, minutes=3)
    run(airflow, "dag_19")
    await bot.passes(steps=1, minutes=1)
    deploy(airflow, dag_ids, GOOD, SECOND)
    airflow.asked.clear()
    await bot.passes(steps=1, minutes=1)
    read = [query.dag_id for query in airflow.asked if isinstance(query, GetPresentSource)]
    assert (read[0], len(read) + airflow.count(ListProviders)) == ("dag_19", 9)
    await bot.passes(steps=5, minutes=5)
    assert (airflow.count(GetPresentSource), airflow.count(ListEdits)) == (20, 0)


async def test_a_file_in_a_folder_is_read_again_only_after_a_run(bot, airflow):
    await working(bot)
    airflow.asked.clear()
    await bot.passes(minutes=4)
    assert airflow.count(GetPresentSource) == 0
    run(airflow, "orders")
    await bot.passes(minutes=4)
    assert airflow.count(GetPresentSource) == 1


async def test_without_excerpts_no_source_is_stored_or_shown_and_the_edit_is_still_mentioned(start):
    bot = await start('excerpts = "none"')
    await broken(bot)
    assert await stored_texts(bot) == [None, None]
    assert "amount" not in bot.alerts()[0]
    assert "perhaps unrelated: orders.py." in bot.alerts()[0]


async def test_a_shared_channel_is_told_of_the_commit_but_shown_no_code(bot, chat):
    chat.shared_channels.add("C0ALERTS")
    await broken(bot, SECOND)
    assert "new since commit bbbbbbb" in bot.alerts()[0]
    assert "amount" not in bot.alerts()[0]


async def test_the_changes_of_a_restricted_dag_are_withheld(start):
    bot = await start(f'[[fixes.readers]]\ndags = "orders"\nwho = "{ANALYST}"')
    await broken(bot, SECOND)
    deploy(bot.airflow, ["orders"], GOOD, THIRD)
    await bot.passes(minutes=4)
    (note,) = bot.thread(bot.posts()[0])
    assert not [word for word in ("orders", "amount", "bbbbbbb", "ccccccc") if word in bot.alerts()[0] + note]
    assert 'row["amount"]' in await bot.type("why orders", ANALYST)


async def test_copies_go_after_keep_days(bot, clock):
    await broken(bot)
    await bot.service.prune(clock() - timedelta(minutes=5))
    assert await stored_texts(bot) == [BAD]
