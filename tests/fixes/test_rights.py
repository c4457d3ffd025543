import pytest

from bot.access.readers import ReadAccess
from bot.airflow.auth.rights import UNTESTED
from bot.airflow.queries import GetDag
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.diagnosis.findings import Fix
from tests.fixes.harness import ANA, GUEST, OPERATORS
from tests.support.runtime import words_of

RETRY = Fix(remedy="retry", dag_id="sales", run_id="nightly")


@pytest.fixture
def sales(start):
    async def open_with(toml="", **options):
        app = await start(toml, **options)
        for deployment in app.runtime.fleet.deployments:
            deployment.reader.add_pipeline("sales", tags=("Finance",))
            deployment.reader.add_past_run("sales", "failed")
        return app

    return open_with


@pytest.mark.parametrize(
    ("grant", "allowed"),
    [
        ("", {"prod/retry", "prod/pause", "test/retry", "test/pause"}),
        ('deployments = "test"', {"test/retry", "test/pause"}),
        ('fixes = "Retry"\ndags = ["sal*"]', {"prod/retry", "test/retry"}),
        ('tags = "finance"\ndeployments = "prod"\nfixes = ["pause"]', {"prod/pause"}),
        ('tags = "finance"\ndags = "other_*"', set()),
        ('tags = "ops"', set()),
    ],
)
async def test_a_grant_covers_what_all_of_its_lists_match(sales, grant, allowed):
    app = await sales(f'[[fixes.allow]]\nwho = "S0TEAM"\n{grant}', deployments=("prod", "test"))
    app.chat.groups["S0TEAM"] = {GUEST}
    answers = {
        f"{name}/{fix}": await app.ask(f"{fix} {name}/sales", GUEST)
        for name in ("prod", "test")
        for fix in ("retry", "pause")
    }
    assert {asked for asked, answer in answers.items() if "not allowed" not in words_of(answer)} == allowed


async def test_an_exclusive_grant_shuts_out_operators_and_says_whom_to_ask(sales):
    app = await sales(f'[[fixes.allow]]\nwho = "{GUEST}"\ntags = "finance"\nonly = true')
    assert f"Ask {GUEST}" in words_of(await app.ask("retry sales"))
    assert (await app.ask("retry sales", GUEST)).submit
    app.world.forbidden.add(GetDag)
    with pytest.raises(UserError, match="could not read the tags"):
        await app.click((await app.fixes.buttons(app.deployment, [RETRY]))[0])


async def test_a_right_to_a_dag_is_no_right_to_its_pool(sales):
    app = await sales(f'[[fixes.allow]]\nwho = "{GUEST}"\ndags = "sales"')
    grow = Fix(remedy="resize-pool", dag_id="sales", arguments={"pool": "default_pool", "slots": "200"})
    [button] = await app.fixes.buttons(app.deployment, [grow])
    assert "not allowed" in words_of(await app.click(button, user=GUEST))
    assert (await app.click(button)).submit


async def test_an_outsider_never_passes_even_as_an_operator(sales):
    app = await sales()
    form = await app.ask("retry sales")
    app.chat.outsiders.add(ANA)
    assert "another organisation" in words_of(await app.ask("retry sales"))
    assert "another organisation" in words_of(await app.submit(form))
    with pytest.raises(UserError, match="another organisation"):
        await app.ask("audit")
    assert app.world.writes == []


@pytest.mark.parametrize("question", ["is_among", "is_outsider"])
async def test_what_slack_cannot_say_is_denied(sales, question):
    async def fail(*_):
        raise ChatError("credentials", "missing_scope")

    app = await sales()
    form = await app.ask("retry sales")
    setattr(app.chat, question, fail)
    assert "(missing_scope), so I must refuse" in words_of(await app.submit(form))
    assert app.world.writes == []


@pytest.mark.parametrize("toml", ["fixes.read_only = true", 'fixes.off = "retry, clear_run"'])
async def test_a_fix_that_is_off_has_no_button_and_is_refused(sales, toml):
    app = await sales(toml)
    assert await app.fixes.buttons(app.deployment, [RETRY]) == ()
    assert toml.split()[0] in words_of(await app.ask("retry sales"))


async def test_buttons_are_only_for_what_this_airflow_and_login_can_do(sales):
    app = await sales(version="2.9.3")
    fixes = [RETRY, Fix(remedy="reparse", dag_id="sales"), Fix(remedy="pause", dag_id="sales")]
    assert [each.action for each in await app.fixes.buttons(app.deployment, fixes)] == [
        "fix:retry",
        "fix:pause",
    ]
    app.world.verdicts = {**UNTESTED, "clear": "denied"}
    assert [each.action for each in await app.fixes.buttons(app.deployment, fixes)] == ["fix:pause"]
    assert "My Airflow login may not" in words_of(await app.ask("retry sales"))


async def test_reading_is_scoped_and_so_is_the_audit(sales):
    app = await sales('[[fixes.readers]]\nwho = "S0FINANCE"\ntags = "finance"')
    app.world.add_pipeline("weather")
    for dag_id in ("sales", "weather"):
        await app.apply(f"pause {dag_id}", 30)
    access = ReadAccess(app.runtime.settings, app.chat)
    await access.require_reader(ANA, app.deployment, "sales")
    await access.require_reader(GUEST, app.deployment, "weather")
    refusal = f"not allowed to read about (sales|that DAG). Ask S0FINANCE or {OPERATORS}"
    with pytest.raises(UserError, match=refusal):
        await access.require_reader(GUEST, app.deployment, "sales")
    may_read = await access.readable_by(GUEST, "default")
    assert (may_read("sales", ("Finance",)), may_read("weather", ())) == (False, True)
    audit = words_of(await app.ask("audit", GUEST))
    assert ("weather" in audit, "sales" in audit) == (True, False)

    app.chat.groups["S0FINANCE"] = {GUEST}
    assert "sales" in words_of(await app.ask("audit", GUEST))
