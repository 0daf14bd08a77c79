"""Which server a client finds, and where its token may go."""

from pathlib import Path

import pytest

from commonplace import Client, RefusedError, UnsendableError
from proxy import Proxy, refuse


@pytest.fixture(autouse=True)
def data(monkeypatch: pytest.MonkeyPatch, tmp_path: Path, url: str, token: str) -> Path:
    """An environment without settings, and the data directory of a local server."""
    monkeypatch.delenv("COMMONPLACE_URL")
    monkeypatch.delenv("COMMONPLACE_TOKEN")
    monkeypatch.setenv("COMMONPLACE_DATA", str(tmp_path))
    (tmp_path / "connection.env").write_text(f"COMMONPLACE_URL={url}\nCOMMONPLACE_TOKEN={token}\n")
    return tmp_path


def status_of(client: Client) -> int:
    with client:
        try:
            client.get("kiln")
        except RefusedError as error:
            return error.status
    return 200


def test_the_local_token_goes_only_to_the_local_url(url: str, proxy: Proxy) -> None:
    assert status_of(Client()) == 200
    assert status_of(Client(f"{url}/")) == 200
    assert status_of(Client(proxy.url)) == 401
    assert "authorization" not in proxy.seen[0].headers


def test_a_given_token_is_never_replaced_by_the_local_one(monkeypatch: pytest.MonkeyPatch) -> None:
    assert status_of(Client(token="wrong")) == 401
    monkeypatch.setenv("COMMONPLACE_TOKEN", " ")
    with pytest.raises(UnsendableError, match="empty"):
        Client()


def test_an_exported_token_goes_only_to_the_exported_url(
    monkeypatch: pytest.MonkeyPatch, url: str, token: str, proxy: Proxy
) -> None:
    monkeypatch.setenv("COMMONPLACE_URL", proxy.url)
    monkeypatch.setenv("COMMONPLACE_TOKEN", token)
    assert (status_of(Client()), len(proxy.seen)) == (200, 1)
    with pytest.raises(UnsendableError, match="is not sent to"):
        Client(url)
    assert status_of(Client(url, token)) == 200


def test_without_a_server_the_error_says_how_to_start_one(data: Path) -> None:
    (data / "connection.env").unlink()
    with pytest.raises(UnsendableError, match="commonplace up"):
        Client()


def test_a_tenant_is_named_in_the_path() -> None:
    assert status_of(Client(tenant="someone-else")) == 403


def test_a_redirect_is_not_followed(proxied: Client, proxy: Proxy) -> None:
    proxy.faults = [refuse(307, location=f"{proxy.url}/v1/get")]
    assert (status_of(proxied), len(proxy.seen)) == (307, 1)


def test_no_proxy_is_used_for_loopback(monkeypatch: pytest.MonkeyPatch, proxy: Proxy) -> None:
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    assert (status_of(Client()), proxy.seen) == (200, [])


def test_secrets_show_in_no_repr_or_error(url: str) -> None:
    with Client(url, "secret") as client:
        assert repr(client) == f"Client({url!r})"
    for arguments in [(url, "sec\nret-secret"), (url.replace("//", "//me:secret@"),)]:
        with pytest.raises(UnsendableError) as raised:
            Client(*arguments)
        assert "secret" not in repr(raised.value)
