"""Each method, against the real server."""

import asyncio
import inspect
import pickle
from datetime import datetime, timedelta, timezone

import httpx
import pytest

from commonplace import (
    AsyncClient,
    Change,
    Client,
    ConflictError,
    NotFoundError,
    RefusedError,
    UnreadableError,
    UnsendableError,
    Version,
)
from proxy import Forward, Proxy, refuse
from waiting import eventually

KILN = "---\nowner: Studio\n---\n# Kiln\n\n## Cones\n\nFire to cone 6.\n"


def test_a_document_is_written_edited_moved_and_deleted(client: Client, bundle: str) -> None:
    created = client.write(bundle, "kiln.md", KILN)
    assert client.read(bundle, "kiln.md").hash == created.documents[0].hash

    client.edit(bundle, "kiln.md", {"old": "cone 6", "new": "cone 10"}, {"append": "Slowly."})
    address = f"{bundle}/kiln.md"
    cones = client.get(address, section="cones")[address]
    assert "cone 10" in cones.text
    assert "Slowly." in cones.text
    assert [it.name for it in client.outline(address)[address].sections] == ["kiln", "cones"]

    current = client.read(bundle, "kiln.md").hash
    client.move(bundle, "kiln.md", "tools/kiln.md", replaces=current)
    assert [(it.path, it.hash) for it in client.documents(bundle=bundle)] == [
        ("tools/kiln.md", current)
    ]
    assert any(it.moved_from for it in client.history(bundle=bundle).revisions[0].changes)

    client.delete(bundle, "tools/kiln.md", replaces=current)
    with pytest.raises(NotFoundError):
        client.read(bundle, "tools/kiln.md")
    assert client.read(bundle, "kiln.md", at=created.revision).content == KILN


def test_an_edit_starts_a_document_only_when_asked(client: Client, bundle: str) -> None:
    with pytest.raises(ConflictError):
        client.edit(bundle, "diary.md", {"append": "Monday"})
    client.edit(bundle, "diary.md", {"append": "Monday"}, create=True)
    assert client.read(bundle, "diary.md").content.strip() == "Monday"


def test_a_fact_is_remembered_found_by_meaning_and_superseded(client: Client, bundle: str) -> None:
    fact = client.remember("Refunds are possible for 30 days.", topic="billing", bundle=bundle)
    assert fact.created
    again = client.remember("Refunds are possible for 30 days.", topic="billing", bundle=bundle)
    assert not again.created

    eventually(lambda: client.search("getting money back", bundle=bundle).hits)
    found = client.context("can I get my money back", bundle=bundle)
    assert "30 days" in found.passages[0].text
    assert (found.retrieval.mode, found.revision) == ("hybrid", again.revision)

    newer = client.remember("Refunds are possible for 60 days.", supersedes=fact.id, bundle=bundle)
    assert newer.superseded == [fact.id]
    assert client.get(fact.id)[fact.id].superseded_by == [newer.id]


def test_search_without_a_query_lists_newest_first(client: Client, bundle: str) -> None:
    for name in "abc":
        client.write(bundle, f"{name}.md", KILN if name != "b" else "Other")
    page = client.search(bundle=bundle, k=2, offset=1)
    assert ([hit.path for hit in page.hits], page.total) == (["b.md", "a.md"], 3)

    updated = page.hits[0].updated
    assert abs(datetime.now(timezone.utc) - updated) < timedelta(hours=1)
    owned = client.search(bundle=bundle, filter={"fields": {"owner": "studio"}, "since": "1d"})
    assert [hit.path for hit in owned.hits] == ["c.md", "a.md"]
    assert client.search(bundle=bundle, filter={"since": updated + timedelta(days=1)}).hits == []


def test_grep_pages_through_lines(client: Client, bundle: str) -> None:
    client.write(bundle, "log.md", "Cone 1\nnothing\ncone 2\ncone 3\n")
    first = client.grep(r"cone \d", regex=True, ignore_case=True, bundle=bundle, limit=2)
    rest = client.grep(r"cone \d", regex=True, ignore_case=True, bundle=bundle, after=first.next)
    assert [(it.line, it.text) for it in first.matches] == [(1, "Cone 1"), (3, "cone 2")]
    assert ([it.line for it in rest.matches], rest.next) == ([4], None)


def test_grep_reads_on_after_a_short_page(proxied: Client, proxy: Proxy, bundle: str) -> None:
    proxied.write(bundle, "log.md", "cone 1\ncone 2\ncone 3\n")

    def end_page_early(forward: Forward) -> httpx.Response:
        body = {"pattern": "cone", "bundle": bundle, "limit": 1}
        headers = {"authorization": forward().request.headers["authorization"]}
        return proxy.upstream.post("/v1/grep", json=body, headers=headers)

    proxy.faults = [end_page_early]
    assert [it.line for it in proxied.grep("cone", bundle=bundle).matches] == [1, 2, 3]


def test_the_past_is_listed_compared_reverted_and_restored(client: Client, bundle: str) -> None:
    first = client.write(bundle, "kiln.md", KILN, message="Start")
    second = client.edit(bundle, "kiln.md", {"old": "cone 6", "new": "cone 10"})
    client.write(bundle, "glaze.md", "Celadon")

    page = client.history(bundle=bundle, path="kiln.md", limit=1)
    assert page.revisions[0].changes[0].before == first.documents[0].hash
    [start] = client.history(bundle=bundle, path="kiln.md", before=page.next).revisions
    assert (start.revision, start.message, start.change_count) == (first.revision, "Start", 1)
    assert client.history(bundle=bundle, until=start.created - timedelta(days=1)).revisions == []
    assert "+Fire to cone 10." in client.diff(first.revision, second.revision).changes[0].patch

    reverted = client.revert(second.revision)
    assert client.read(bundle, "kiln.md").content == KILN
    assert len(client.documents(bundle=bundle)) == 2
    client.restore(first.revision, expected_revision=reverted.revision)
    assert [it.path for it in client.documents(bundle=bundle)] == ["kiln.md"]


def test_a_conflict_commits_nothing_and_names_the_hash(client: Client, bundle: str) -> None:
    current = client.write(bundle, "a.md", "one").documents[0].hash
    changes = [Change(operation="write", bundle=bundle, path=f"{it}.md", content="") for it in "ab"]
    with pytest.raises(ConflictError) as raised:
        client.transact(changes)
    assert raised.value.conflicts == [Version(bundle, "a.md", current)]
    assert len(client.documents(bundle=bundle)) == 1
    # Worker pools send errors between processes.
    assert vars(pickle.loads(pickle.dumps(raised.value))) == vars(raised.value)


def test_a_refusal_has_the_servers_code_and_field(client: Client, bundle: str) -> None:
    with pytest.raises(RefusedError, match="must end in") as raised:
        client.write(bundle, "notes.txt", "text")
    error = raised.value
    assert (error.status, error.code, error.field) == (400, "INVALID", "changes[0].path")


@pytest.mark.parametrize("path", ["50%?#.md", "a b/%2e%2e/c+d.md", "%2F;&=.md", "窯/é.md"])
def test_odd_paths_and_contents_stay_text(client: Client, bundle: str, path: str) -> None:
    content = "\ufeffone\r\ntwo\r\x00🏺"
    client.write(f"{bundle} ?", path, content)
    assert client.read(f"{bundle} ?", path).content == content
    assert len(client.history(bundle=f"{bundle} ?", path=path).revisions) == 1


@pytest.mark.parametrize(
    ("bundle", "path"), [("a", "../b/c.md"), ("..", "c.md"), ("a/b", "c.md"), ("a", "\ud800.md")]
)
def test_a_path_that_would_lead_elsewhere_is_not_sent(
    proxied: Client, proxy: Proxy, bundle: str, path: str
) -> None:
    with pytest.raises(UnsendableError):
        proxied.read(bundle, path)
    assert proxy.seen == []


def test_keys_of_a_later_server_are_ignored(proxied: Client, proxy: Proxy, bundle: str) -> None:
    def add_keys(forward: Forward) -> httpx.Response:
        body = forward().json(object_hook=lambda it: {**it, "later": [{"a": None}]})
        return httpx.Response(200, json=body)

    proxy.otherwise = add_keys
    assert proxied.write(bundle, "kiln.md", KILN).documents[0].path == "kiln.md"
    assert proxied.search("kiln", bundle=bundle).hits[0].title == "Kiln"


@pytest.mark.parametrize("code", [None, "SOMETHING"])
def test_a_foreign_success_is_unreadable(proxied: Client, proxy: Proxy, code: str | None) -> None:
    proxy.faults = [refuse(200, code)]
    with pytest.raises(UnreadableError):
        proxied.search("kiln")


def test_both_clients_show_the_same_methods() -> None:
    def methods(kind: type) -> dict[str, inspect.Signature]:
        names = {name for name in vars(kind) if name[0] != "_"} - {"close", "aclose"}
        return {name: inspect.signature(getattr(kind, name)) for name in names}

    assert methods(Client) == methods(AsyncClient)
    assert list(methods(Client)["read"].parameters) == ["self", "bundle", "path", "at"]


@pytest.mark.anyio
async def test_the_async_client_serves_many_tasks(bundle: str) -> None:
    async with AsyncClient() as client:
        await asyncio.gather(*(client.write(bundle, f"{n}.md", f"note {n}") for n in range(10)))
        assert len(await client.documents(bundle=bundle)) == 10
        with pytest.raises(ConflictError):
            await client.write(bundle, "3.md", "again")
