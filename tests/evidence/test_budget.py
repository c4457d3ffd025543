import pytest

from bot.evidence.budget import MEGABYTE, Budget, OverBudgetError


async def megabytes(count):
    for _ in range(count):
        yield bytes(MEGABYTE)


def test_requests_are_refused_until_old_ones_have_left_the_window():
    now = [0]
    budget = Budget(requests=2, clock=lambda: now[0])
    budget.spend_request()
    now[0] = 200
    budget.spend_request()
    with pytest.raises(OverBudgetError, match="2 requests in 5 min"):
        budget.spend_request()
    now[0] = 300
    budget.spend_request()
    with pytest.raises(OverBudgetError):
        budget.spend_request()


async def test_a_large_reply_is_cut_off_and_still_counts():
    budget = Budget(megabytes=4, reply_megabytes=2)
    assert len(await budget.read(megabytes(2))) == 2 * MEGABYTE
    budget.spend_request()
    with pytest.raises(OverBudgetError, match="larger than 2 MB"):
        await budget.read(megabytes(1000))
    with pytest.raises(OverBudgetError, match="4 MB in 5 min"):
        budget.spend_request()
