"""The memory tool, called as the SDK's tool runner calls it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from anthropic import Anthropic
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaLocalFilesystemMemoryTool

from commonplace import AsyncClient, Change, Client
from commonplace.anthropic import AsyncMemoryTool, MemoryTool
from proxy import Fault, Forward, Proxy, pass_on


@pytest.fixture
def tool(client: Client, bundle: str) -> MemoryTool:
    return MemoryTool(client, bundle=bundle)


def call(tool: BetaAbstractMemoryTool, command: str, path: str, **others: object) -> str:
    key = "old_path" if command == "rename" else "path"
    return tool.call({"command": command, key: path, **others})


def content(tool: MemoryTool, path: str) -> str:
    lines = call(tool, "view", path).split("\n")[1:]
    return "\n".join(line.split("\t", 1)[1] for line in lines)


def listing(tool: BetaAbstractMemoryTool, path: str = "/memories") -> list[str]:
    return sorted(line.split("\t")[1] for line in call(tool, "view", path).split("\n")[2:])


def test_results_are_those_of_the_sdks_own_backend(tool: MemoryTool, tmp_path: Path) -> None:
    reference = BetaLocalFilesystemMemoryTool(str(tmp_path))
    notes = "/memories/work/notes.txt"

    def outcome(backend: BetaAbstractMemoryTool, command: str, path: str, others: dict) -> object:
        try:
            return call(backend, command, path, **others)
        except ToolError as error:
            # The reference words these errors in terms of its file system.
            is_of_files = command in ("create", "rename")
            return ToolError if is_of_files else (ToolError, error.content)

    for command, path, others in [
        ("create", notes, {"file_text": "one\ntwo\nthree\ntwo\nfive\nsix\nseven"}),
        ("create", notes, {"file_text": "again"}),
        ("create", "/memories/work", {"file_text": "over a directory"}),
        ("create", f"{notes}/below", {"file_text": "below a file"}),
        ("create", "/memories/work/deep/er/plan.xml", {"file_text": "<plan/>"}),
        ("create", "/memories/.hidden", {"file_text": ""}),
        ("create", "/memories/workshop.md", {"file_text": "# Shop\r\n"}),
        ("view", notes, {"view_range": [2, 3]}),
        ("view", notes, {"view_range": [6, -1]}),
        ("view", "/memories/absent", {}),
        ("view", "/elsewhere", {}),
        ("str_replace", notes, {"old_str": "two", "new_str": "2"}),
        ("str_replace", notes, {"old_str": "nine", "new_str": "9"}),
        ("str_replace", notes, {"old_str": "three", "new_str": "3\n3½"}),
        ("str_replace", notes, {"old_str": "one\n", "new_str": ""}),
        ("str_replace", "/memories/absent", {"old_str": "a", "new_str": "b"}),
        ("insert", notes, {"insert_line": 0, "insert_text": "top\n"}),
        ("insert", notes, {"insert_line": 8, "insert_text": "end"}),
        ("insert", notes, {"insert_line": 10, "insert_text": "beyond"}),
        ("view", notes, {}),
        ("rename", notes, {"new_path": "/memories/workshop.md"}),
        ("rename", "/memories/absent", {"new_path": "/memories/other"}),
        ("rename", "/memories/work", {"new_path": "/memories/work/inside"}),
        ("rename", "/memories/work", {"new_path": "/memories/old"}),
        ("rename", "/memories/old/notes.txt", {"new_path": "/memories/notes.md"}),
        ("view", "/memories/notes.md", {}),
        ("view", "/memories/old/deep/er/plan.xml", {}),
        ("delete", "/memories/old", {}),
        ("delete", "/memories/old", {}),
        ("delete", "/memories/notes.md", {}),
        ("view", "/memories/workshop.md", {}),
    ]:
        assert outcome(tool, command, path, others) == outcome(reference, command, path, others)
        assert listing(tool) == listing(reference)


def test_a_listing_shows_sizes(tool: MemoryTool) -> None:
    assert call(tool, "view", "/memories").endswith("excluding hidden items:\n0B\t/memories")
    call(tool, "create", "/memories/a/b.txt", file_text="x" * 1536)
    call(tool, "create", "/memories/a/c/d/e", file_text="x" * 512)
    assert call(tool, "view", "/memories/a/").split("\n")[1:] == [
        "2K\t/memories/a/",
        "1.5K\t/memories/a/b.txt",
        "512B\t/memories/a/c/",
        "512B\t/memories/a/c/d/",
    ]


def test_no_two_names_share_a_document(tool: MemoryTool, client: Client, bundle: str) -> None:
    names = ["a", "a.md", "a.MD", "a~.md", "a~.md~.md", "a.md~.md", "a.txt", "a.txt.md", "~.md"]
    names += ["a~", "index.md", "%2e%2e", "窯 ?#.xml"]
    for name in names:
        call(tool, "create", f"/memories/{name}", file_text=name)
    assert listing(tool) == sorted(f"/memories/{name}" for name in names)
    assert [content(tool, f"/memories/{name}") for name in names] == names
    assert client.read(bundle, "a.md").content == "a.md"
    assert client.read(bundle, "a.txt~.md").content == "a.txt"


def test_content_stays_exact_through_edits_and_renames(tool: MemoryTool) -> None:
    text = "\ufeff---\r\na: [\r\n---\nSee [b](b.md) and [[b]].\r\x00\tOLD\n\n"
    call(tool, "create", "/memories/a.md", file_text=text)
    call(tool, "create", "/memories/b.md", file_text="[a](a.md)")
    call(tool, "str_replace", "/memories/a.md", old_str="OLD", new_str="x\ny")
    call(tool, "insert", "/memories/a.md", insert_line=5, insert_text="z\n\n")
    call(tool, "rename", "/memories/b.md", new_path="/memories/far/c.md")
    assert content(tool, "/memories/a.md") == text.replace("OLD", "x\ny\nz\n")
    assert content(tool, "/memories/far/c.md") == "[a](a.md)"


@pytest.mark.parametrize(
    "path",
    ["/memories/../x.md", "/memories/a/../../x", "/memoriesx/a", "x.md", "/memories/..\\x", ""],
)
def test_a_path_outside_is_refused(proxied: Client, proxy: Proxy, bundle: str, path: str) -> None:
    tool = MemoryTool(proxied, bundle=bundle)
    with pytest.raises(ToolError, match="Path must"):
        call(tool, "create", path, file_text="x")
    with pytest.raises(ToolError, match="Path must"):
        call(tool, "rename", "/memories/a", new_path=path)
    assert proxy.seen == []


def test_bad_input_is_explained_and_changes_nothing(tool: MemoryTool) -> None:
    call(tool, "create", "/memories/a", file_text="aaa")
    for message, command, path, others in [
        ("new_str", "str_replace", "/memories/a", {"old_str": "aaa"}),
        ("Multiple", "str_replace", "/memories/a", {"old_str": "aa", "new_str": ""}),
        ("insert_line", "insert", "/memories/a", {"insert_line": "top", "insert_text": ""}),
        ("view_range", "view", "/memories/a", {"view_range": [1]}),
        ("1024 bytes", "rename", "/memories/a", {"new_path": "/memories/" + "x" * 1024}),
        ("itself", "delete", "/memories/", {}),
    ]:
        with pytest.raises(ToolError, match=message):
            call(tool, command, path, **others)
    assert content(tool, "/memories/a") == "aaa"


def test_concurrent_writers_lose_nothing(tool: MemoryTool) -> None:
    call(tool, "create", "/memories/log", file_text="")

    def insert(number: int) -> None:
        call(tool, "insert", "/memories/log", insert_line=0, insert_text=str(number))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(insert, range(24)))
    assert sorted(map(int, content(tool, "/memories/log").split())) == list(range(24))


def test_a_rename_takes_along_an_edit_that_came_between(
    tool: MemoryTool, proxied: Client, proxy: Proxy, bundle: str
) -> None:
    call(tool, "create", "/memories/a", file_text="old")

    def edit_first(forward: Forward) -> httpx.Response:
        call(tool, "str_replace", "/memories/a", old_str="old", new_str="new")
        return forward()

    proxy.faults = [pass_on, pass_on, edit_first]
    call(MemoryTool(proxied, bundle=bundle), "rename", "/memories/a", new_path="/memories/b")
    assert (listing(tool), content(tool, "/memories/b")) == (["/memories/b"], "new")


def test_a_large_directory_is_deleted_but_not_renamed(
    tool: MemoryTool, client: Client, bundle: str
) -> None:
    call(tool, "create", "/memories/many/first", file_text="")
    paths = [f"many/{number}.md" for number in range(1000)]
    client.transact([Change(operation="write", bundle=bundle, path=it, content="") for it in paths])
    with pytest.raises(ToolError, match="in parts"):
        call(tool, "rename", "/memories/many", new_path="/memories/other")
    call(tool, "delete", "/memories/many")
    assert listing(tool) == []


def test_clearing_spares_other_bundles(tool: MemoryTool, client: Client, bundle: str) -> None:
    client.write(f"{bundle}-other", "a.md", "kept")
    call(tool, "create", "/memories/a.md", file_text="gone")
    assert tool.clear_all_memory() == tool.clear_all_memory() == "All memory cleared"
    assert listing(tool) == []
    assert client.read(f"{bundle}-other", "a.md").content == "kept"


def test_the_sdks_tool_runner_takes_it(tool: MemoryTool, proxy: Proxy) -> None:
    def model_says(stop_reason: str, *blocks: dict) -> Fault:
        message = {"type": "message", "role": "assistant", "id": "m", "model": "scripted"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        body = {**message, "content": blocks, "stop_reason": stop_reason, "usage": usage}
        return lambda _: httpx.Response(200, json=body)

    create = {"command": "create", "path": "/memories/likes.txt", "file_text": "coffee"}
    uses = [{"type": "tool_use", "id": it, "name": "memory", "input": create} for it in "ab"]
    proxy.faults = [model_says("tool_use", *uses), model_says("end_turn")]
    with Anthropic(base_url=proxy.url, api_key="unused") as model:
        runner = model.beta.messages.tool_runner(
            model="scripted",
            max_tokens=100,
            messages=[{"role": "user", "content": "I like coffee."}],
            tools=[tool],
        )
        next(runner)
        results = runner.generate_tool_call_response()["content"]
        runner.until_done()
    assert [it.get("is_error", False) for it in results] == [False, True]
    assert content(tool, "/memories/likes.txt") == "coffee"


@pytest.mark.anyio
async def test_the_async_tool_runs_every_command(bundle: str) -> None:
    async with AsyncClient() as client:
        tool = AsyncMemoryTool(client, bundle=bundle)
        await tool.call({"command": "create", "path": "/memories/a", "file_text": "old\n"})
        insert = {"command": "insert", "path": "/memories/a", "insert_line": 1, "insert_text": "x"}
        await asyncio.gather(*(tool.call(insert) for _ in range(4)))
        await tool.call({"command": "rename", "old_path": "/memories/a", "new_path": "/memories/b"})
        b = {"path": "/memories/b"}
        await tool.call({"command": "str_replace", **b, "old_str": "old", "new_str": "new"})
        assert (await client.read(bundle, "b~.md")).content == "new\nx\nx\nx\nx\n"
        await tool.call({"command": "delete", **b})
        with pytest.raises(ToolError, match="does not exist"):
            await tool.call({"command": "view", **b})
        assert await tool.clear_all_memory() == "All memory cleared"
