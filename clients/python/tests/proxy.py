"""An HTTP proxy in front of the real server, which spoils the requests that a test chooses."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx

Forward = Callable[[], httpx.Response]
# A fault may forward the request, and gives the response to send, or None to hang up.
Fault = Callable[[Forward], httpx.Response | None]


def pass_on(forward: Forward) -> httpx.Response:
    return forward()


def drop_request(_: Forward) -> None:
    return None


def drop_answer(forward: Forward) -> None:
    forward()


def cut_answer(forward: Forward) -> httpx.Response:
    whole = forward().content
    return httpx.Response(200, content=whole[:5], headers={"content-length": str(len(whole))})


def refuse(status: int, code: str | None = None, **headers: str) -> Fault:
    body = json.dumps({"code": code, "message": "not now"}) if code else "<h1>Not now</h1>"
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda _: httpx.Response(status, content=body, headers=named)


@dataclass
class Seen:
    headers: httpx.Headers
    time: float


class Proxy(ThreadingHTTPServer):
    """Applies one of `faults` to each request, and `otherwise` once they are used up."""

    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=upstream, trust_env=False, timeout=60, verify=False)
        self.faults: list[Fault] = []
        self.otherwise: Fault = pass_on
        self.seen: list[Seen] = []
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def keys(self) -> list[str | None]:
        return [request.headers.get("idempotency-key") for request in self.seen]

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self.upstream.close()


class Handler(BaseHTTPRequestHandler):
    server: Proxy

    def relay(self) -> None:
        proxy = self.server
        headers = httpx.Headers([it for it in self.headers.items() if it[0].lower() != "host"])
        body = self.rfile.read(int(headers.get("content-length", 0)))
        proxy.seen.append(Seen(headers, time.monotonic()))
        fault = proxy.faults.pop(0) if proxy.faults else proxy.otherwise
        response = fault(
            lambda: proxy.upstream.request(self.command, self.path, headers=headers, content=body)
        )
        if response is None:
            return
        if response.headers.pop("content-encoding", None):
            response.headers.pop("content-length", None)
        response.headers.pop("transfer-encoding", None)
        self.send_response(response.status_code)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.content)

    do_GET = do_POST = do_DELETE = relay

    def log_message(self, *_: object) -> None:
        pass
