"""What the clients do when the way to the server is faulty."""

import socket

import pytest

from commonplace import (
    AsyncClient,
    Client,
    ConflictError,
    ConnectionLostError,
    InDoubtError,
    RefusedError,
    UnreachableError,
)
from proxy import Fault, Proxy, cut_answer, drop_answer, drop_request, pass_on, refuse


@pytest.mark.parametrize(
    "fault", [drop_request, cut_answer, refuse(429), refuse(502), refuse(503), refuse(504)]
)
def test_a_read_outlasts_a_fault(proxied: Client, proxy: Proxy, bundle: str, fault: Fault) -> None:
    proxied.write(bundle, "a.md", "the whole text")
    proxy.faults = [fault]
    assert proxied.read(bundle, "a.md").content == "the whole text"
    assert proxy.keys()[1:] == [None, None]


@pytest.mark.parametrize("fault", [drop_answer, cut_answer])
def test_a_write_whose_answer_is_lost_lands_once(
    proxied: Client, proxy: Proxy, bundle: str, fault: Fault
) -> None:
    proxied.write(bundle, "a.md", "start\n")
    proxy.faults = [fault, refuse(502)]
    proxied.edit(bundle, "a.md", {"append": "once"})
    other, *attempts = proxy.keys()
    assert attempts == [attempts[0]] * 3
    assert attempts[0] not in (None, other)
    assert proxied.read(bundle, "a.md").content.count("once") == 1


@pytest.mark.anyio
async def test_an_async_write_lands_once(proxy: Proxy, token: str, bundle: str) -> None:
    async with AsyncClient(proxy.url, token) as client:
        await client.write(bundle, "a.md", "start\n")
        proxy.faults = [drop_answer, refuse(503)]
        await client.edit(bundle, "a.md", {"append": "once"})
        assert len(proxy.seen) == 4
        assert (await client.read(bundle, "a.md")).content.count("once") == 1


def test_a_write_in_doubt_is_settled_by_its_key(proxy: Proxy, token: str, bundle: str) -> None:
    with Client(proxy.url, token, retry_seconds=0.3) as client:
        client.write(bundle, "a.md", "start\n")
        proxy.otherwise = drop_answer
        with pytest.raises(InDoubtError) as raised:
            client.edit(bundle, "a.md", {"append": "once"})
        with pytest.raises(ConnectionLostError):
            client.read(bundle, "a.md")

        proxy.otherwise = pass_on
        client.edit(
            bundle, "a.md", {"append": "once"}, idempotency_key=raised.value.idempotency_key
        )
        assert client.read(bundle, "a.md").content.count("once") == 1


@pytest.mark.parametrize(
    ("faults", "error"),
    [
        ([refuse(503, "OVERLOADED", retry_after="60")], RefusedError),
        ([refuse(429, "RATE_LIMITED", retry_after="60")], RefusedError),
        ([refuse(503, "INDETERMINATE_COMMIT", retry_after="60")], InDoubtError),
        ([refuse(503, retry_after="60")], InDoubtError),
        ([refuse(500, "INTERNAL")], InDoubtError),
        ([drop_request, refuse(401, "UNAUTHENTICATED")], InDoubtError),
        ([drop_request, refuse(400)], InDoubtError),
        ([drop_request, pass_on], ConflictError),
    ],
)
def test_a_failed_write_is_in_doubt_unless_the_server_rules_it_out(
    client: Client, proxied: Client, proxy: Proxy, bundle: str, faults: list[Fault], error: type
) -> None:
    client.write(bundle, "a.md", "taken")
    proxy.faults = list(faults)
    with pytest.raises(error) as raised:
        proxied.write(bundle, "a.md", "text")
    assert (raised.type, len(proxy.seen)) == (error, len(faults))


def test_no_attempt_comes_before_retry_after(proxied: Client, proxy: Proxy) -> None:
    proxy.faults = [refuse(429, "RATE_LIMITED", retry_after="1")]
    proxied.get("kiln")
    assert proxy.seen[1].time - proxy.seen[0].time >= 1


def test_a_server_that_was_never_there_is_not_waited_for(token: str, bundle: str) -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        # A client that retried would keep this test from ending.
        with Client(url, token, retry_seconds=1e9) as client, pytest.raises(UnreachableError):
            client.write(bundle, "a.md", "text")
