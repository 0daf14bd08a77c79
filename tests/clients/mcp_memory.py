"""Plays an agent's day through the official Python client. No step takes more than two calls.

Usage: mcp_memory.py auto|legacy BINARY DATA_DIRECTORY
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from mcp_client import Agent


async def play(agent: Agent) -> None:
    assert "call remember" in await agent.call("context", query="what do I know?")

    stored = await agent.call("remember", text="We ship releases every Tuesday.", topic="releases")
    first = stored.split()[2]
    await agent.call("remember", text="The staging database listens on port 5433.", topic="staging")

    recalled = await agent.call("context", query="on which weekday do deployments happen")
    assert recalled.startswith(f"@@ {first} ") and " (test-agent))\n" in recalled, recalled

    # It corrects a slip in a note.
    staging = (await agent.call("context", query="staging database port")).split()[1]
    await agent.call("edit", path=staging, edits=[{"old": "5433", "new": "5434"}], message="Port")

    # A fact has changed. The first call shows the old one, and the second supersedes it.
    change = "We ship releases every Friday."
    assert f"@@ {first} " in await agent.call("remember", text=change)
    second = (await agent.call("remember", text=change, supersedes=[first])).split()[3]
    recalled = await agent.call("context", query="releases on Tuesday")
    assert recalled.startswith(f"@@ {second} ") and f"(superseded by {second};" in recalled, (
        recalled
    )

    revisions = json.loads(await agent.call("history", since="1h"))["revisions"]
    verbs = [change.split()[0] for revision in revisions for change in revision["changes"]]
    assert verbs == ["edited", "added", "edited", "added", "added"], revisions

    assert "7: The staging database listens on port 5434." in await agent.call(
        "grep", pattern="5434"
    )

    listed = await agent.call("search", filter="topic:staging")
    assert "# total: 1\n" in listed and f"\n{staging}\t" in listed, listed

    await agent.call("move", path=staging, to="database")
    await agent.call("edit", path="database", edits=[{"append": "It is reset nightly.\n"}])

    # It undoes the edit from before the rename, and keeps the one after.
    revisions = json.loads(await agent.call("history", path="database"))["revisions"]
    [slip] = [revision["revision"] for revision in revisions if revision["message"] == "Port"]
    await agent.call("revert", revision=slip[:8])
    expected = "@@ database\nThe staging database listens on port 5433.\nIt is reset nightly.\n"
    assert await agent.call("get", ids=["database"]) == expected


async def main(mode: str, binary: str, data: str) -> None:
    server = StdioServerParameters(command=binary, args=["mcp", "--data", data], env={**os.environ})
    name = Implementation(name="test-agent", version="1")
    async with Client(server, mode=mode, client_info=name) as client:
        await play(Agent(client))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
