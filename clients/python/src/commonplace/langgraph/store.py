"""LangGraph's store operations on one bundle."""

import asyncio
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import partial
from itertools import islice, takewhile
from typing import TypeVar

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from .. import reads, writes
from ..answers import Hit
from ..client import Client
from ..inputs import Change, Filter
from ..steps import Steps, retry_conflicts
from .documents import KIND, folder_of, parse, path_of, render
from .matching import meets_condition, passes_filter

T = TypeVar("T")

# These are the server's limits on one search.
MAX_HITS = 1000
MAX_QUERY_BYTES = 8192
# The server ranks this many candidates for any smaller `k`, so pages within them agree.
MIN_RANKED = 100
ITEMS_PER_READ = 200


class CommonplaceStore(BaseStore):
    """Keeps each item as a Markdown document of `bundle`. The server embeds the text."""

    def __init__(self, client: Client | None = None, *, bundle: str = "langgraph") -> None:
        self._client = client or Client()
        self._bundle = bundle

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. Of two puts to a key, the last wins."""
        results: list[Result] = []
        puts: dict[str, PutOp] = {}
        for op in ops:
            if isinstance(op, GetOp):
                results.append(self._get(op))
            elif isinstance(op, SearchOp):
                results.append(self._search(op))
            elif isinstance(op, ListNamespacesOp):
                results.append(self._list_namespaces(op))
            elif isinstance(op, PutOp):
                if op.ttl is not None:
                    raise NotImplementedError("items do not expire: leave out ttl")
                puts[path_of(op.namespace, op.key)] = op
                results.append(None)
            else:
                raise TypeError(f"{type(op).__name__} is not an operation of a store")
        for part in _chunks(puts.items(), writes.MAX_CHANGES):
            self._client.run(retry_conflicts(partial(self._commit, dict(part))))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Runs `batch` in a thread, so that one store serves any number of event loops."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _get(self, op: GetOp) -> Item | None:
        path = path_of(op.namespace, op.key)
        return self._client.run(self._read([path])).get(path)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        wanted = op.offset + op.limit
        found = (
            SearchItem(
                item.namespace, item.key, item.value, item.created_at, item.updated_at, score
            )
            for item, score in self._candidates(op, wanted)
            if passes_filter(item.value, op.filter or {})
        )
        return list(islice(found, op.offset, wanted))

    def _candidates(self, op: SearchOp, wanted: int) -> Iterator[tuple[Item, float | None]]:
        """The items that match the query, best first, and then all others, newest first."""
        scores: dict[str, float] = {}
        per_read = ITEMS_PER_READ if op.filter else min(wanted, ITEMS_PER_READ)
        # A graph often passes a whole message as the query, and its start has to do.
        query = (op.query or "").strip().encode(errors="replace")[:MAX_QUERY_BYTES]
        if query:
            ranked = self._client.search(
                query.decode(errors="ignore"),
                k=MAX_HITS if op.filter else min(max(wanted, MIN_RANKED), MAX_HITS),
                expand=False,
                bundle=self._bundle,
                filter=_scope(op.namespace_prefix),
            )
            scores = {hit.path: hit.score for hit in ranked.hits}
            yield from ((item, scores[path]) for path, item in self._items(scores, per_read))
        listed = self._list(op.namespace_prefix, MAX_HITS if op.filter else min(wanted, MAX_HITS))
        others = (hit.path for hit in listed if hit.path not in scores)
        yield from ((item, None) for _, item in self._items(others, per_read))

    def _list_namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((it.path for it in conditions if it.match_type == "prefix"), ())
        folders: dict[str, list[str]] = {}
        for hit in self._list(tuple(takewhile(lambda label: label != "*", prefix)), MAX_HITS):
            folders.setdefault(hit.path.rpartition("/")[0], []).append(hit.path)

        # A path may hold only a label's hash, so one item of each folder is read for its labels.
        namespaces = set()
        unread = list(folders.values())
        while unread:
            items = dict(self._items((paths[-1] for paths in unread), ITEMS_PER_READ))
            namespaces |= {item.namespace for item in items.values()}
            unread = [paths[:-1] for paths in unread if paths[-1] not in items and paths[:-1]]

        kept = (it for it in namespaces if all(meets_condition(it, each) for each in conditions))
        return sorted({it[: op.max_depth] for it in kept})[op.offset : op.offset + op.limit]

    def _list(self, prefix: tuple[str, ...], page_size: int) -> Iterator[Hit]:
        """Lists from one revision, so that writes between pages neither hide nor repeat a hit."""
        offset, revision = 0, None
        while True:
            page = self._client.search(
                k=page_size, offset=offset, bundle=self._bundle, filter=_scope(prefix), at=revision
            )
            yield from page.hits
            offset, revision, page_size = offset + len(page.hits), page.revision, MAX_HITS
            if not page.hits or offset >= (page.total or 0):
                return

    def _items(self, paths: Iterable[str], per_read: int) -> Iterator[tuple[str, Item]]:
        for part in _chunks(paths, per_read):
            yield from self._client.run(self._read(part)).items()

    def _read(self, paths: list[str]) -> Steps[dict[str, Item]]:
        """The items at those of the paths that hold one, in the same order."""
        addresses = {f"{self._bundle}/{path}": path for path in paths}
        bodies = yield from reads.get(list(addresses))
        items = {}
        for address, path in addresses.items():
            if address in bodies and (item := parse(path, bodies[address].text)):
                items[path] = item
        return items

    def _commit(self, puts: dict[str, PutOp]) -> Steps[None]:
        # The hashes are read first, so an item that changes after that fails the commit.
        outlines = yield from reads.outline([f"{self._bundle}/{path}" for path in puts])
        hashes = {outline.path: outline.hash for outline in outlines.values()}
        replaced = [path for path, op in puts.items() if path in hashes and op.value is not None]
        previous = (yield from self._read(replaced)) if replaced else {}

        now = datetime.now(timezone.utc)
        changes = []
        for path, op in puts.items():
            if op.value is not None:
                item = Item(
                    namespace=op.namespace,
                    key=op.key,
                    value=dict(op.value),
                    created_at=previous[path].created_at if path in previous else now,
                    updated_at=now,
                )
                change = Change(operation="write", bundle=self._bundle, path=path)
                change["content"] = render(item, op.index)
            elif path in hashes:
                change = Change(operation="delete", bundle=self._bundle, path=path)
            else:
                continue
            change["replaces"] = hashes.get(path)
            changes.append(change)
        if changes:
            yield from writes.transact(changes)


def _scope(prefix: tuple[str, ...]) -> Filter:
    return {"kind": KIND, "path": folder_of(prefix)} if prefix else {"kind": KIND}


def _chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
