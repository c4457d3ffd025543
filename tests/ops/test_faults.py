import pytest

from tests.ops.faults.plan import SHORT
from tests.ops.faults.run import fault_run

pytestmark = pytest.mark.slow


async def test_nothing_is_lost_or_doubled_while_everything_breaks(tmp_path):
    outcome = await fault_run(tmp_path, seed=1, size=SHORT)
    assert (outcome.lost, outcome.fixes_doubled, outcome.fixes_misreported) == ([], [], []), outcome
    assert (outcome.fixes_applied, outcome.messages_doubled) == (SHORT.fixes, 0), outcome
    assert outcome.kills >= 2
