"""Drives every MCP tool with the official Python client.

Usage: COMMONPLACE_TOKEN=... mcp_client.py BINARY GATEWAY_URL GATEWAY_URL
"""

import asyncio
import itertools
import json
import os
import sys
from collections.abc import Iterator

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent, TextResourceContents

SETS = "database,engrams"
REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
FRONTMATTER = "---\ntype: Note\nzone: 3 # shelf\n---\n"


class Alternating(httpx2.AsyncHTTPTransport):
    """Sends each request to the next gateway, as a balancer without affinity would."""

    def __init__(self, urls: list[str]) -> None:
        super().__init__()
        self.ports: Iterator[int | None] = itertools.cycle(httpx2.URL(url).port for url in urls)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.url = request.url.copy_with(port=next(self.ports))
        return await super().handle_async_request(request)


class Agent:
    """Calls tools, and remembers which."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.called: set[str] = set()

    async def call(self, tool: str, *, refused: bool = False, **arguments: object) -> str:
        self.called.add(tool)
        result = await self.client.call_tool(tool, arguments)
        [block] = result.content
        assert isinstance(block, TextContent)
        assert result.is_error == refused, f"{tool}: {block.text}"
        return block.text

    async def read(self, bundle: str, path: str) -> tuple[str, str]:
        """A document's hash and source."""
        head, source = (await self.call("read", bundle=bundle, path=path)).split("@@ source\n")
        return head.split("hash: ")[1].strip(), source


async def use_knowledge(agent: Agent, bundle: str) -> None:
    kiln = f"{bundle}/kiln.md"
    before = await agent.call("snapshot")
    await agent.call("write", bundle=bundle, path="kiln.md", content=f"{FRONTMATTER}Cone 6.\n")
    assert await agent.call("snapshot") != before
    assert f"\t{bundle}\tnote\t" in await agent.call("manifest", bundle=bundle)
    assert "# hits: 1 direct" in await agent.call("search", query="cone", bundle=bundle)
    assert "Cone 6." in await agent.call("context", query="cone", bundle=bundle)
    assert await agent.call("get", ids=[kiln]) == f"@@ {kiln}\nCone 6.\n"

    stale, _ = await agent.read(bundle, "kiln.md")
    await agent.call("edit", bundle=bundle, path="kiln.md", edits=[{"old": "6", "new": "10"}])
    fresh, source = await agent.read(bundle, "kiln.md")
    write = {"bundle": bundle, "path": "kiln.md", "content": f"{source}Vent it.\n"}
    assert fresh in await agent.call("write", refused=True, replaces=stale, **write)
    await agent.call("write", refused=False, replaces=fresh, **write)
    written, source = await agent.read(bundle, "kiln.md")
    assert source == f"{FRONTMATTER}Cone 10.\nVent it.\n"

    await agent.call("delete", bundle=bundle, path="kiln.md", replaces=written)
    await agent.call("get", refused=True, ids=[kiln])
    wheel = {"operation": "write", "bundle": bundle, "path": "wheel.md", "content": "Round."}
    await agent.call("transact", changes=[wheel], message="Add the wheel")
    newest, _, with_kiln = json.loads(await agent.call("history", limit=3))["revisions"]
    assert newest["message"] == "Add the wheel"
    await agent.call("restore", revision=with_kiln["revision"], expectedRevision=newest["revision"])
    assert await agent.read(bundle, "kiln.md") == (written, source)

    await agent.call("move", path=kiln, to="oven")
    assert "oven.md" in await agent.call("grep", pattern="Cone 10", bundle=bundle)
    [moved] = json.loads(await agent.call("history", limit=1))["revisions"]
    await agent.call("revert", revision=moved["revision"][:8])
    assert await agent.read(bundle, "kiln.md") == (written, source)
    assert "remembered as" in await agent.call("remember", text=f"{bundle} has a kiln.")


async def use_board(agent: Agent, word: str) -> None:
    first = (await agent.call("engram_post", content=f"A note on {word}.")).split()[-1]
    reply = (await agent.call("engram_post", content="Agreed.", parent=first)).split()[-1]
    assert word in await agent.call("engram_get", id=first)
    assert first in await agent.call("engram_search", query=word)
    assert reply in await agent.call("engram_backlinks", id=first)
    assert reply in await agent.call("engram_recent")


async def use_everything(client: Client, revision: str, name: str) -> None:
    async with client:
        assert client.protocol_version == revision, client.protocol_version
        agent = Agent(client)
        listed = {tool.name for tool in (await client.list_tools()).tools}
        [resource] = (await client.list_resources()).resources
        await client.read_resource(resource.uri)

        await use_knowledge(agent, name)
        await use_board(agent, name)
        assert agent.called == listed, agent.called ^ listed

        # The client caches what it may, so this shows that the first read was not kept.
        [manifest] = (await client.read_resource(resource.uri)).contents
        assert isinstance(manifest, TextResourceContents)
        assert f"\t{name}\t" in manifest.text
    print(f"{name}: {len(listed)} tools in revision {revision}")


async def main(binary: str, gateways: list[str]) -> None:
    token = os.environ["COMMONPLACE_TOKEN"]
    for mode, revision in REVISIONS.items():
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(transport=Alternating(gateways), headers=headers) as http:
            remote = streamable_http_client(f"{gateways[0]}/mcp?tools={SETS}", http_client=http)
            await use_everything(Client(remote, mode=mode), revision, f"http{mode}")

        settings = {"COMMONPLACE_URL": gateways[0], "COMMONPLACE_TOKEN": token}
        local = StdioServerParameters(command=binary, args=["mcp", "--tools", SETS], env=settings)
        await use_everything(Client(local, mode=mode), revision, f"stdio{mode}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
