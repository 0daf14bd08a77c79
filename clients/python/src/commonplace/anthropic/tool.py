"""The classes that Anthropic's tool runner takes."""

from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types import beta

from ..client import AsyncClient, Client
from . import commands

DEFAULT_BUNDLE = "memories"


class MemoryTool(BetaAbstractMemoryTool):
    """Keeps the files under `/memories` in a bundle, all of which the model may change."""

    def __init__(
        self,
        client: Client | None = None,
        *,
        bundle: str = DEFAULT_BUNDLE,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._client = client or Client()
        self._bundle = bundle

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        return self._client.run(commands.execute(self._bundle, command))

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return self._client.run(commands.execute(self._bundle, command))

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        return self._client.run(commands.execute(self._bundle, command))

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return self._client.run(commands.execute(self._bundle, command))

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        return self._client.run(commands.execute(self._bundle, command))

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        return self._client.run(commands.execute(self._bundle, command))

    def clear_all_memory(self) -> str:
        return self._client.run(commands.clear(self._bundle))


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemoryTool` for `AsyncAnthropic`."""

    def __init__(
        self,
        client: AsyncClient | None = None,
        *,
        bundle: str = DEFAULT_BUNDLE,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._client = client or AsyncClient()
        self._bundle = bundle

    async def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        return await self._client.run(commands.execute(self._bundle, command))

    async def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return await self._client.run(commands.execute(self._bundle, command))

    async def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        return await self._client.run(commands.execute(self._bundle, command))

    async def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return await self._client.run(commands.execute(self._bundle, command))

    async def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        return await self._client.run(commands.execute(self._bundle, command))

    async def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        return await self._client.run(commands.execute(self._bundle, command))

    async def clear_all_memory(self) -> str:
        return await self._client.run(commands.clear(self._bundle))
