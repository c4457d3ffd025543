import sys
from contextlib import closing

from bot.demo.airflow.sandbox import Sandbox
from bot.demo.airflow.stage import wait_for
from bot.demo.supervisor import MOST_RESTARTS, Supervisor


def test_a_component_that_dies_is_restarted_a_few_times_and_always_reported():
    reports = []
    with closing(Sandbox("test")) as sandbox:
        sandbox.start("api", [sys.executable, "-c", "import time; time.sleep(600)"], {})
        sandbox.start("scheduler", [sys.executable, "-c", "print('started'); exit(3)"], {})
        supervisor = Supervisor(sandbox, reports.append)
        for _ in range(MOST_RESTARTS + 1):
            wait_for("the scheduler to die", sandbox.exited)
            supervisor.check()
        supervisor.check()
        assert sandbox.log("scheduler").read_text().count("started") == MOST_RESTARTS + 1
    assert len(reports) == MOST_RESTARTS + 1
    assert reports[0].startswith("Airflow's scheduler process exited with code 3. It has been started again.")
    assert "stays stopped" in reports[-1]
