import pytest

from bot.core.errors import UserError
from bot.demo.airflow.stage import wait_for
from bot.demo.scenes import Incidents


def test_an_unknown_scene_is_refused_with_the_list_before_anything_is_staged():
    with pytest.raises(UserError, match=r"no scene called 'strom'.*storm"):
        Incidents(stage=None).stage("zombie", "strom")


@pytest.mark.parametrize("typed", ["parse-timeout", " Parse Timeout ", "PARSE_TIMEOUT"])
def test_a_scene_must_be_staged_before_it_is_repaired(typed):
    with pytest.raises(UserError, match="nothing to repair in parse-timeout"):
        Incidents(stage=None).repair(typed)


def test_a_wait_that_runs_out_says_what_it_saw():
    with pytest.raises(UserError, match=r"for a green run\. Last seen: 'queued'"):
        wait_for("a green run", lambda: "queued", lambda state: state == "success", timeout=0)
