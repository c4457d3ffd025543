import pytest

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
        bench = await start(toml, **options)
        for deployment in bench.runtime.fleet.deployments:
            deployment.reader.add_pipeline("sales", tags=("Finance",))
            deployment.reader.add_past_run("sales", "failed")
        return bench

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
    bench = await sales(f'[[fixes.allow]]\nwho = "S0TEAM"\n{grant}', deployments=("prod", "test"))
    bench.chat.groups["S0TEAM"] = {GUEST}
    answers = {
        f"{name}/{fix}": await bench.ask(f"{fix} {name}/sales", GUEST)
        for name in ("prod", "test")
        for fix in ("retry", "pause")
    }
    assert {asked for asked, answer in answers.items() if "not allowed" not in words_of(answer)} == allowed


async def test_an_exclusive_grant_shuts_out_operators_and_says_whom_to_ask(sales):
    bench = await sales(f'[[fixes.allow]]\nwho = "{GUEST}"\ntags = "finance"\nonly = true')
    assert f"Ask {GUEST}" in words_of(await bench.ask("retry sales"))
    assert (await bench.ask("retry sales", GUEST)).submit
    bench.world.forbidden.add(GetDag)
    with pytest.raises(UserError, match="could not read the tags"):
        await bench.click((await bench.desk.buttons(bench.deployment, [RETRY]))[0])


async def test_a_right_to_a_dag_is_no_right_to_its_pool(sales):
    bench = await sales(f'[[fixes.allow]]\nwho = "{GUEST}"\ndags = "sales"')
    grow = Fix(remedy="resize-pool", dag_id="sales", arguments={"pool": "default_pool", "slots": "200"})
    [button] = await bench.desk.buttons(bench.deployment, [grow])
    assert "not allowed" in words_of(await bench.click(button, user=GUEST))
    assert (await bench.click(button)).submit


async def test_an_outsider_never_passes_even_as_an_operator(sales):
    bench = await sales()
    form = await bench.ask("retry sales")
    bench.chat.outsiders.add(ANA)
    assert "another organisation" in words_of(await bench.ask("retry sales"))
    assert "another organisation" in words_of(await bench.submit(form))
    with pytest.raises(UserError, match="another organisation"):
        await bench.ask("audit")
    assert bench.world.writes == []


@pytest.mark.parametrize("question", ["is_among", "is_outsider"])
async def test_what_slack_cannot_say_is_denied(sales, question):
    async def fail(*_):
        raise ChatError("credentials", "missing_scope")

    bench = await sales()
    form = await bench.ask("retry sales")
    setattr(bench.chat, question, fail)
    assert "(missing_scope), so I must refuse" in words_of(await bench.submit(form))
    assert bench.world.writes == []


@pytest.mark.parametrize("toml", ["fixes.read_only = true", 'fixes.off = "retry, clear_run"'])
async def test_a_fix_that_is_off_has_no_button_and_is_refused(sales, toml):
    bench = await sales(toml)
    assert await bench.desk.buttons(bench.deployment, [RETRY]) == ()
    assert toml.split()[0] in words_of(await bench.ask("retry sales"))


async def test_buttons_are_only_for_what_this_airflow_and_login_can_do(sales):
    bench = await sales(version="2.9.3")
    fixes = [RETRY, Fix(remedy="reparse", dag_id="sales"), Fix(remedy="pause", dag_id="sales")]
    assert [each.action for each in await bench.desk.buttons(bench.deployment, fixes)] == [
        "fix:retry",
        "fix:pause",
    ]
    bench.world.verdicts = {**UNTESTED, "clear": "denied"}
    assert [each.action for each in await bench.desk.buttons(bench.deployment, fixes)] == ["fix:pause"]
    assert "My Airflow login may not" in words_of(await bench.ask("retry sales"))


async def test_reading_is_scoped_and_so_is_the_audit(sales):
    bench = await sales('[[fixes.readers]]\nwho = "S0FINANCE"\ntags = "finance"')
    bench.world.add_pipeline("weather")
    for dag_id in ("sales", "weather"):
        await bench.apply(f"pause {dag_id}", 30)
    await bench.desk.require_reader(ANA, bench.deployment, "sales")
    await bench.desk.require_reader(GUEST, bench.deployment, "weather")
    refusal = f"not allowed to read about (sales|that DAG). Ask S0FINANCE or {OPERATORS}"
    with pytest.raises(UserError, match=refusal):
        await bench.desk.require_reader(GUEST, bench.deployment, "sales")
    may_read = await bench.desk.readable_by(GUEST, bench.deployment)
    assert (may_read("sales", ("Finance",)), may_read("weather", ())) == (False, True)
    audit = words_of(await bench.ask("audit", GUEST))
    assert ("weather" in audit, "sales" in audit) == (True, False)

    bench.chat.groups["S0FINANCE"] = {GUEST}
    assert "sales" in words_of(await bench.ask("audit", GUEST))
