"""Mentions, from the message in Slack to the answer; and sentences in a terminal."""

from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ENGINEER
from tests.support.bot import running_bot
from tests.support.terminal import dagmedic


async def alerted(bot, airflow, dag_id="sales"):
    await bot.callback(dag_id=dag_id, run_id=airflow.fail(dag_id, "nightly"))
    return await bot.slack.wait_for_message(dag_id)


def private(words):
    return lambda message: message.ephemeral and words in message.text


async def test_a_question_in_an_alerts_thread_is_about_its_dag(bot, airflow):
    alert = await alerted(bot, airflow)
    for text in ("@dagmedic why did this fail?", "why did this fail @dagmedic?"):
        answer = await (await bot.slack.analyst.say(text, alert)).reply(private("ZeroDivisionError"))
        assert answer.thread_ts == alert.ts


async def test_a_fix_in_a_thread_is_shown_then_previewed(bot, airflow):
    alert, on_call = await alerted(bot, airflow), bot.slack.on_call
    offer = await (await on_call.mention("please rerun it", alert)).reply(private("retry sales nightly load"))
    modal = await (await on_call.click(offer, "Show the preview")).modal("nightly")
    assert airflow.run_state("sales", "nightly") == "failed"
    await on_call.submit(modal)
    await bot.slack.wait_until(lambda: airflow.run_state("sales", "nightly") != "failed")


async def test_a_mute_in_a_thread_waits_for_a_click(bot, airflow):
    alert, on_call = await alerted(bot, airflow), bot.slack.on_call
    offer = await (await on_call.mention("mute this for 2 hours", alert)).reply(private("mute sales"))
    assert "lasts 2 h" in offer.text
    assert "There are none" in (await on_call.ask("/airflow unmute sales", private("No mute"))).text
    await (await on_call.click(offer, "Mute")).reply(private("Muted sales for 2 h"))


async def test_the_thread_of_a_fix_is_about_its_dag(bot, airflow):
    airflow.fail("sales", "nightly")
    on_call = bot.slack.on_call
    await on_call.submit(await (await on_call.command("/airflow retry sales")).modal("nightly"))
    progress = await bot.slack.wait_for_message("sales")
    await (await on_call.mention("when does it run next?", progress)).reply(
        private("sales: it has no schedule")
    )


async def test_the_thread_of_a_shared_answer_is_about_its_dag(bot, airflow):
    airflow.fail("sales")
    analyst = bot.slack.analyst
    await analyst.click(await analyst.ask("/airflow why sales"), "Share")
    shared = await bot.slack.wait_for_message("Shared by")
    await bot.slack.wait_until(lambda: not any(each.ephemeral for each in analyst.messages()))
    await (await analyst.mention("eta?", shared)).reply(private("until sales is fixed"))


async def test_a_grouped_alert_asks_which_of_its_dags(bot, airflow):
    for dag_id in ("sales", "stock"):
        error = (
            'OperationalError: could not connect to server at "db.internal", port 5432: Connection refused'
        )
        await bot.callback(dag_id=dag_id, run_id=airflow.fail(dag_id, "nightly", error=error))
    alert = await bot.slack.wait_for_message("2 DAGs")
    question = await (await bot.slack.on_call.mention("retry it", alert)).reply(private("Which DAG?"))
    assert sorted(question.buttons.values()) == ["sales", "stock"]
    await (await bot.slack.on_call.click(question, "stock")).modal("stock")


async def test_a_thread_gives_no_access_to_a_restricted_dag(airflow, tmp_path):
    toml = f'[[fixes.readers]]\ndags = ["payroll"]\nwho = ["{ENGINEER}"]'
    async with running_bot(tmp_path, airflow.environment(), toml=toml) as bot:
        await bot.callback(dag_id="payroll", run_id=airflow.fail("payroll", "nightly"))
        alert = await bot.slack.wait_for_message()
        for text in ("why?", "retry"):
            await (await bot.slack.analyst.mention(text, alert)).reply(private("not allowed"))
        assert (
            "payroll"
            not in (await bot.slack.analyst.ask("/airflow why", private("Which DAG?"))).buttons.values()
        )


async def test_each_of_two_dags_gets_its_answer_though_one_is_refused(bot, airflow):
    airflow.fail("sales")
    sent = await bot.slack.analyst.command("/airflow when do stok and sales run?")
    await sent.reply(private("no DAG with this id"))
    await sent.reply(private("sales: it has no schedule"))


async def test_a_plain_why_and_thanks_look_no_name_up(bot, airflow):
    airflow.fail("sales")
    await bot.slack.analyst.ask("/airflow why sales", "ZeroDivisionError")
    before = airflow.counts()
    assert "dags" not in before["requests"]
    await (await bot.slack.analyst.mention("thanks!")).reply("Any time")
    assert airflow.counts() == before
    await bot.slack.analyst.ask("/airflow why is sales red", "ZeroDivisionError")
    assert airflow.counts()["requests"]["dags"] == 1


async def test_a_mention_runs_once_though_it_comes_again_after_a_restart(airflow, tmp_path):
    async with SlackStandIn(deadline=20, patience=60) as slack:
        async with running_bot(tmp_path, airflow.environment(), slack=slack):
            sent = await slack.on_call.mention("thanks")
            await sent.reply("Any time")
        async with running_bot(tmp_path, airflow.environment(), slack=slack):
            await sent.replay()
            await (await slack.on_call.mention("help")).reply("I explain why")
        assert sum("Any time" in each.text for each in slack.on_call.messages()) == 1


async def test_an_edited_mention_does_not_run_again(bot, monkeypatch):
    on_call, posted = bot.slack.on_call, []
    board, post = on_call._store, on_call._store.post

    def post_once(*arguments, **options):
        """An edit is a new event about the same message."""
        if options.get("user") != on_call.id:
            return post(*arguments, **options)
        posted.append(posted[0] if posted else post(*arguments, **options))
        return posted[0]

    with monkeypatch.context() as patch:
        patch.setattr(board, "post", post_once)
        await (await on_call.mention("thanks")).reply("Any time")
        await on_call.mention("thanks")
    await (await on_call.mention("help")).reply("I explain why")
    assert sum("Any time" in each.text for each in on_call.messages()) == 1


async def test_a_terminal_takes_sentences(airflow):
    airflow.fail("revenue_report")
    airflow.succeed("stock")
    environment = airflow.environment()
    both = await dagmedic("why", "did the revenue report and stock fail?", environment=environment)
    assert "ZeroDivisionError" in both.out
    assert "Nothing is wrong" in both.out
    refused = await dagmedic("why", "revenue_report", "stock", "--json", environment=environment)
    assert "revenue_report, stock" in refused.complaint
    assert "revenue_report" in (await dagmedic("eta", "revenue", "report", environment=environment)).out
