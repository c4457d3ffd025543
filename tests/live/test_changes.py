"""What changed, on a real Airflow: in a folder, and in a git bundle."""

import asyncio
import json
import socket
import subprocess
from contextlib import closing

import pytest

from bot.airflow.queries import GetDag
from bot.demo.airflow import AIRFLOW_3
from bot.demo.airflow.stage import wait_for
from bot.diagnosis.changes.copies import ListCopies, file_of
from tests.support.bot import running_bot
from tests.support.servers import DAGS, running_airflow
from tests.support.terminal import dagmedic

pytestmark = pytest.mark.live

FILE = "changes_scenes.py"
GOOD = (DAGS / "changes" / FILE).read_text()
BAD = GOOD.replace('row["amount_eur"]', 'row["amount"]')
SCENES = ORDERS, PARTNER, OUTSIDE, REGIONS = [
    f"changes_{x}" for x in ("orders", "partner", "outside", "regions")
]
TASKS = {ORDERS: "transform", PARTNER: "fetch", OUTSIDE: "load", REGIONS: "report"}
CONNECTION = "/connections/changes_partner_api"
PATIENCE = 300
QUICK = '[alerts]\nsweep_every = "3s"'


def run_all(airflow, run_id, state, *dag_ids, **fields):
    for dag_id in dag_ids:
        airflow.trigger(dag_id, run_id, **fields)
    for dag_id in dag_ids:
        ended = airflow.wait_for_run(dag_id, run_id, "success", "failed")
        assert ended["state"] == state, airflow.log(dag_id, run_id, TASKS.get(dag_id, "build"))[-3000:]


async def copied(bot, dag_id):
    (deployment,) = bot.runtime.fleet.deployments
    dag = await deployment.reader.read(GetDag(dag_id))
    async with asyncio.timeout(PATIENCE):
        while not await deployment.sources.read(ListCopies(file_of(dag))):  # noqa: ASYNC110
            await asyncio.sleep(0.5)


async def alert_about(bot, words):
    return await bot.slack.wait_for_message(
        lambda each: f"{words}:" in each.text and each.buttons, within=PATIENCE
    )


async def why(dag_id, environment):
    return (await dagmedic("why", dag_id, "--json", environment=environment, forked=False)).json["findings"][
        0
    ]


def kinds(finding, *names):
    """Others may be editing connections on the same server."""
    ours = [e for e in finding["changes"] if "changes_" in e["summary"] or e["kind"] in names or e["related"]]
    return sorted((each["kind"], each["related"]) for each in ours)


def watching(airflow):
    routes = '[[alerts.routes]]\ndags = ["changes_*"]\n[[alerts.routes]]\nmode = "off"'
    return {
        "environment": airflow.environment() | {"DAGMEDIC_POLL_SECONDS": "3"},
        "toml": f"{QUICK}\n{routes}",
    }


@pytest.fixture
def partner(airflow):
    """Points the connection at a port that listens, or at one that refuses."""
    with closing(socket.create_server(("127.0.0.1", 0))) as up, closing(socket.socket()) as down:
        down.bind(("127.0.0.1", 0))

        def point(method, *, works):
            port = (up if works else down).getsockname()[1]
            body = {"connection_id": "changes_partner_api", "conn_type": "http", "host": "127.0.0.1"}
            path = CONNECTION if method == "PATCH" else "/connections"
            airflow.api.call(method, path, body | {"port": port, "password": "hunter2-secret"})

        point("POST", works=True)
        yield point
        airflow.api.request("DELETE", CONNECTION)
        airflow.api.request("DELETE", "/variables/changes_banner")


async def test_in_a_folder(airflow, partner, tmp_path):
    if airflow.series < (2, 9):
        pytest.skip("its event log cannot be searched for edits")

    def break_things():
        airflow.replace_file(FILE, BAD, ORDERS)
        partner("PATCH", works=False)
        airflow.api.call("POST", "/variables", {"key": "changes_banner", "value": "hunter2-secret"})
        run_all(airflow, "red", "failed", *SCENES[:3], conf={"region": "north"})
        run_all(airflow, "red", "failed", REGIONS, conf={"region": "south"})

    with airflow.dags("changes", *SCENES):
        async with running_bot(tmp_path, **watching(airflow)) as bot:
            await asyncio.to_thread(run_all, airflow, "green", "success", *SCENES, conf={"region": "north"})
            await copied(bot, ORDERS)
            await asyncio.to_thread(break_things)
            orders, fetch = await alert_about(bot, ORDERS), await alert_about(bot, PARTNER)
            assert f"new since an edit to {FILE}" in orders.text
            assert '- total = row["amount_eur"]\n+ total = row["amount"]' in orders.text
            assert "changes_partner_api was edited by admin" in fetch.text
            assert "new since" not in (await alert_about(bot, OUTSIDE)).text

            with_store = airflow.environment() | {
                "DAGMEDIC_DATABASE_URL": f"sqlite:///{tmp_path}/dagmedic.db"
            }
            without = airflow.environment() | {"DAGMEDIC_DATABASE_URL": f"sqlite:///{tmp_path}/none.db"}
            unrelated = [("connection", False), ("variable", False)]
            assert kinds(await why(ORDERS, with_store)) == [("code", True), *unrelated]
            assert kinds(await why(OUTSIDE, with_store), "task", "conf") == [("code", False), *unrelated]
            assert kinds(await why(REGIONS, without)) == [("conf", True), *unrelated]
            finding = await why(PARTNER, without)
            assert kinds(finding) == [("connection", True), ("variable", False)]
            assert "hunter2" not in json.dumps(finding)
            assert not (tmp_path / "none.db").exists()

            await asyncio.to_thread(partner, "PATCH", works=True)
            await asyncio.to_thread(airflow.replace_file, FILE, GOOD, ORDERS)
            await bot.slack.wait_for_reply(fetch, "changes_partner_api was edited", within=PATIENCE)
            await bot.slack.wait_for_reply(orders, "was reverted", within=PATIENCE)
            await bot.slack.wait_for_update(orders, "A retry should help", within=PATIENCE)
            assert bot.slack.problems == []


HELPER = 'def total(row):\n    return row["amount_eur"]\n'
MART = """from airflow.sdk import DAG, task
import changes_helper

with DAG("{name}", is_paused_upon_creation=False):

    @task
    def build():
        changes_helper.total({{"amount_eur": 1}})

    build()
"""
MARTS = [f"changes_mart_{number}" for number in range(2)]


@pytest.mark.only_on(AIRFLOW_3)
async def test_in_a_git_bundle(airflow, tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()

    def git(*arguments):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", "-C", repository, *who, *arguments], text=True).strip()

    def commit(files):
        for name, text in files.items():
            (repository / name).write_text(text)
        git("add", ".")
        git("commit", "-m", "Deploy")
        return git("rev-parse", "HEAD")

    def deploy(files):
        sha = commit(files)
        for dag_id in (ORDERS, *MARTS):
            wait_for(f"{dag_id} at {sha}", lambda d=dag_id: own.dag(d).get("bundle_version") == sha)
        return sha

    git("init", "-b", "main")
    good = commit({FILE: GOOD, "changes_helper.py": HELPER} | {f"{n}.py": MART.format(name=n) for n in MARTS})
    bundle = {
        "name": "repository",
        "classpath": "airflow.providers.git.bundles.git.GitDagBundle",
        "kwargs": {
            "repo_url": str(repository),
            "tracking_ref": "main",
            "refresh_interval": 3,
            "view_url_template": "https://git.example.com/data/dags/tree/{version}",
        },
    }
    settings = {
        "dag_processor.dag_bundle_config_list": json.dumps([bundle]),
        "dag_processor.dag_bundle_storage_path": tmp_path / "bundles",
        # Tasks take turns to clone the repository.
        "core.dagbag_import_timeout": PATIENCE,
        "scheduler.task_instance_heartbeat_timeout": PATIENCE,
    }
    with running_airflow(AIRFLOW_3, packages=["apache-airflow-providers-git"], settings=settings) as own:
        own.wait_for_dags(ORDERS, *MARTS)
        async with running_bot(tmp_path, **watching(own)) as bot:
            slack = bot.slack
            await asyncio.to_thread(run_all, own, "green", "success", ORDERS, *MARTS)
            for dag_id in (ORDERS, *MARTS):
                await copied(bot, dag_id)
            bad = await asyncio.to_thread(
                deploy, {FILE: BAD, "changes_helper.py": HELPER.replace("_eur", "_usd")}
            )
            await asyncio.to_thread(run_all, own, "red", "failed", ORDERS, *MARTS)

            orders, marts = await alert_about(bot, ORDERS), await alert_about(bot, "2 DAGs")
            assert f"new since commit {bad[:7]}" in orders.text
            assert '+ total = row["amount"]' in orders.text
            assert f"first seen on commit {bad[:7]}" in marts.text
            assert "the change is in a file that I cannot see" in marts.text
            links = (await why(ORDERS, own.environment()))["links"]
            assert list(links.values()) == [f"https://git.example.com/data/dags/compare/{good}...{bad}"]

            mended = await asyncio.to_thread(deploy, {FILE: GOOD, "changes_helper.py": HELPER})
            await slack.wait_for_reply(marts, f"the code changed in commit {mended[:7]}", within=PATIENCE)
            await slack.wait_for_reply(orders, f"was reverted in commit {mended[:7]}", within=PATIENCE)
            await slack.wait_for_update(orders, "A retry should help", within=PATIENCE)
            modal = await (await slack.on_call.click(orders, "fix:retry")).modal(lambda m: m.submit_label)
            assert "will probably fail again" not in modal.text
            await slack.on_call.submit(modal)
            await slack.wait_for_reply(orders, "It worked", within=PATIENCE)
            assert own.run(ORDERS, "red")["bundle_version"] == mended
            assert slack.problems == []
