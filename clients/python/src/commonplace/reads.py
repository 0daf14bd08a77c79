"""The operations that change nothing. `at` reads a past revision in place of the head."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

import httpx

from .answers import (
    Context,
    Diff,
    Document,
    History,
    Hits,
    Match,
    Matches,
    Outline,
    Retrieval,
    Slice,
    Source,
)
from .decoding import decode
from .errors import UnreadableError, UnsendableError
from .inputs import Filter, Mode
from .steps import Request, Steps


def context(
    q: str,
    *,
    budget: int | None = None,
    bundle: str | None = None,
    filter: Filter | None = None,
    mode: Mode | None = None,
    at: str | None = None,
) -> Steps[Context]:
    """The passages that best answer a question, in at most `budget` characters."""
    body = {"q": q, "budget": budget, "bundle": bundle, "filter": filter, "mode": mode}
    response = yield Request("POST", ["context"], body, {"at": at})
    return decode(Context, response, **_provenance(response))


def search(
    q: str | None = None,
    *,
    k: int | None = None,
    offset: int | None = None,
    bundle: str | None = None,
    filter: Filter | None = None,
    expand: bool | None = None,
    mode: Mode | None = None,
    at: str | None = None,
) -> Steps[Hits]:
    """The best `k` documents, by words and meaning. Without `q` it lists, newest first."""
    if mode is None and q is not None and at is None:
        mode = "hybrid"
    body = {"q": q, "k": k, "offset": offset, "bundle": bundle, "filter": filter}
    response = yield Request(
        "POST", ["search"], {**body, "expand": expand, "mode": mode}, {"at": at}
    )
    return decode(Hits, response, **_provenance(response))


def grep(
    pattern: str,
    *,
    regex: bool | None = None,
    ignore_case: bool | None = None,
    bundle: str | None = None,
    filter: Filter | None = None,
    limit: int = 100,
    after: str | None = None,
    at: str | None = None,
) -> Steps[Matches]:
    """The lines that hold `pattern`. Fewer than `limit` matches means that there are no more."""
    body = {"pattern": pattern, "regex": regex, "ignoreCase": ignore_case}
    matches: list[Match] = []
    # The server may end a page early to bound its work, even before the first match.
    while True:
        scope = {"bundle": bundle, "filter": filter, "limit": limit - len(matches), "after": after}
        page = decode(Matches, (yield Request("POST", ["grep"], {**body, **scope}, {"at": at})))
        matches += page.matches
        after = page.next
        if after is None or len(matches) >= limit:
            return Matches(matches, after)


def get(
    ids: str | Sequence[str],
    *,
    section: str | None = None,
    offset: int | None = None,
    limit: int | None = None,
    find: str | None = None,
    at: str | None = None,
) -> Steps[dict[str, Slice]]:
    """The text of each id or `bundle/path.md` that exists, without its frontmatter."""
    body = {"ids": id_list(ids), "section": section, "offset": offset, "limit": limit, "find": find}
    return decode(dict[str, Slice], (yield Request("POST", ["get"], body, {"at": at})))


def outline(ids: str | Sequence[str], *, at: str | None = None) -> Steps[dict[str, Outline]]:
    """The hash, sections and links of each id or `bundle/path.md` that exists."""
    response = yield Request("POST", ["outline"], {"ids": id_list(ids)}, {"at": at})
    return decode(dict[str, Outline], response)


def read(bundle: str, path: str, *, at: str | None = None) -> Steps[Source]:
    """A document's exact text and its hash. Raises `NotFoundError` if there is none."""
    if "/" in bundle:
        raise UnsendableError(f"a bundle's name has no `/`, but {bundle!r} does")
    response = yield Request("GET", ["source", bundle, *path.split("/")], query={"at": at})
    try:
        return Source(response.content.decode(), hashlib.sha256(response.content).hexdigest())
    except UnicodeDecodeError as error:
        raise UnreadableError(f"the answer is not a document: {error}") from error


def documents(*, bundle: str | None = None, at: str | None = None) -> Steps[list[Document]]:
    """Every document's place, size and hash. `search` lists a large tenant in pages."""
    query = {"bundle": bundle, "at": at}
    return decode(list[Document], (yield Request("GET", ["source"], query=query)))


def history(
    *,
    bundle: str | None = None,
    path: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    author: str | None = None,
    revision: str | None = None,
    limit: int | None = None,
    before: str | None = None,
) -> Steps[History]:
    """A page of revisions, newest first. `revision` finds one by the start of its id."""
    scope = {"bundle": bundle, "path": path, "since": since, "until": until, "author": author}
    query = {**scope, "revision": revision, "limit": limit, "before": before}
    return decode(History, (yield Request("GET", ["history"], query=query)))


def diff(
    from_: str, to: str | None = None, *, limit: int | None = None, after: str | None = None
) -> Steps[Diff]:
    """A page of the differences between two revisions. `to` is the head by default."""
    query = {"from": from_, "to": to, "limit": limit, "after": after}
    return decode(Diff, (yield Request("GET", ["diff"], query=query)))


def id_list(ids: str | Sequence[str]) -> list[str]:
    """A lone id counts as a list of one, not as a sequence of characters."""
    return [ids] if isinstance(ids, str) else list(ids)


def _provenance(response: httpx.Response) -> dict[str, object]:
    headers = response.headers
    pending = headers.get("x-pending-passages", "")
    retrieval = Retrieval(
        mode=headers.get("x-search-mode", "words"),
        weak="x-weak-match" in headers,
        degraded="x-search-degraded" in headers,
        pending_passages=int(pending) if pending.isdecimal() else 0,
    )
    return {"retrieval": retrieval, "revision": headers.get("x-revision")}
