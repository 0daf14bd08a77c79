"""The tests run against the server in COMMONPLACE_URL, and need a scratch tenant's token."""

import os
import uuid
from collections.abc import Iterator

import pytest

from commonplace import Client
from proxy import Proxy


def pytest_sessionstart() -> None:
    # A client would otherwise fall back on the local server, whose memory is someone's own.
    if not (os.environ.get("COMMONPLACE_URL") and os.environ.get("COMMONPLACE_TOKEN")):
        pytest.exit("set COMMONPLACE_URL, and COMMONPLACE_TOKEN to a scratch tenant's token")


@pytest.fixture(scope="session")
def url() -> str:
    return os.environ["COMMONPLACE_URL"]


@pytest.fixture(scope="session")
def token() -> str:
    return os.environ["COMMONPLACE_TOKEN"]


@pytest.fixture
def client(url: str, token: str) -> Iterator[Client]:
    with Client(url, token) as client:
        yield client


@pytest.fixture
def bundle() -> str:
    return f"b{uuid.uuid4().hex}"


@pytest.fixture
def proxy(url: str) -> Iterator[Proxy]:
    with Proxy(url) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy: Proxy, token: str) -> Iterator[Client]:
    with Client(proxy.url, token) as client:
        yield client


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"
