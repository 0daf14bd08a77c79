"""Where the server is, and which token may go there."""

import ipaddress
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from .errors import UnsendableError

URL, TOKEN = "COMMONPLACE_URL", "COMMONPLACE_TOKEN"


@dataclass(frozen=True)
class Endpoint:
    """A gateway's address. Two spellings of one URL are equal."""

    base: str
    socket: str | None = None

    @staticmethod
    def parse(text: str) -> "Endpoint":
        if text.startswith("unix:"):
            return Endpoint("http://localhost", text.removeprefix("unix:").removeprefix("//"))
        # The message leaves the URL out, because it may hold a password.
        invalid = UnsendableError(
            "the URL must be http://HOST:PORT, https://HOST or unix:PATH, with no password or query"
        )
        try:
            url = httpx.URL(text)
        except httpx.InvalidURL:
            raise invalid from None
        if url.scheme not in ("http", "https") or not url.host or re.search("[@?#]", text):
            raise invalid
        return Endpoint(str(url).rstrip("/"))

    def is_loopback(self) -> bool:
        host = httpx.URL(self.base).host
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def __str__(self) -> str:
        return self.base if self.socket is None else f"unix:{self.socket}"


@dataclass(frozen=True)
class Connection:
    """An endpoint, and who to be there."""

    endpoint: Endpoint
    token: str | None = field(repr=False)
    tenant: str | None


def resolve_connection(url: str | None, token: str | None, tenant: str | None) -> Connection:
    """Completes the arguments from the environment, and then from `connection.env`."""
    exported_url = os.environ.get(URL) or None
    url = exported_url if url is None else url
    endpoint = _local_server()[0] if url is None else Endpoint.parse(url)

    if token is None and TOKEN in os.environ:
        # A token and a URL that were exported together belong together.
        if exported_url is not None and Endpoint.parse(exported_url) != endpoint:
            raise UnsendableError(
                f"{TOKEN} is for the server in {URL}, so it is not sent to {endpoint}: pass token="
            )
        token = os.environ[TOKEN]
    if token is None:
        token = _local_token(endpoint)
    if token is not None:
        token = token.strip()
        if not re.fullmatch("[!-~]+", token):
            raise UnsendableError("the token is empty, or holds characters that no token has")

    if tenant is None:
        tenant = os.environ.get("COMMONPLACE_TENANT") or None
    return Connection(endpoint, token, tenant)


def _local_token(endpoint: Endpoint) -> str | None:
    """The local server's token is an admin's, so it goes to no other endpoint."""
    try:
        local, token = _local_server()
    except UnsendableError:
        return None
    return token if local == endpoint else None


def _local_server() -> tuple[Endpoint, str | None]:
    """The address and token that `commonplace up` left in its data directory."""
    try:
        lines = (_data_directory() / "connection.env").read_text("utf-8").splitlines()
    except (OSError, RuntimeError, UnicodeError) as error:
        raise UnsendableError(
            f"no server is known: start one with `commonplace up`, or set {URL} ({error})"
        ) from error
    settings = {name: value for name, _, value in (line.partition("=") for line in lines)}
    return Endpoint.parse(settings.get(URL, "")), settings.get(TOKEN)


def _data_directory() -> Path:
    if chosen := os.environ.get("COMMONPLACE_DATA"):
        return Path(chosen)
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/commonplace"
    shared = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (shared if shared.is_absolute() else Path.home() / ".local/share") / "commonplace"
