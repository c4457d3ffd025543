"""The proxy variables, with a loopback server as the proxy."""

import pytest

from bot.airflow.queries import GetServer
from bot.core.errors import UserError
from tests.support.scripted import Scripted, connected


@pytest.mark.parametrize(
    ("no_proxy", "is_proxied"),
    [
        ("", True),
        ("10.0.0.0/8", True),
        ("127.0.0.1", False),
        ("example.com, 127.0.0.0/8", False),
        ("*", False),
    ],
)
@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_requests_go_through_the_proxy_unless_airflow_is_exempt(
    monkeypatch, scheme, no_proxy, is_proxied
):
    async with Scripted() as airflow, Scripted() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("http://", scheme))
        monkeypatch.setenv("no_proxy", no_proxy)
        async with connected(airflow.url) as connection:
            assert (await connection.reader.read(GetServer())).major == 3
    assert (bool(proxy.requests), bool(airflow.requests)) == (is_proxied, not is_proxied)


async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("http_proxy", "socks5://ann:hunter2@127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "")
    async with Scripted() as airflow:
        with pytest.raises(UserError, match="HTTP_PROXY is not an http") as refusal:
            async with connected(airflow.url):
                pass
    assert "hunter2" not in str(refusal.value)
