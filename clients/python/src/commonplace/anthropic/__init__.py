"""A backend for Anthropic's memory tool. It needs the extra `anthropic`."""

from .tool import AsyncMemoryTool, MemoryTool

__all__ = ["AsyncMemoryTool", "MemoryTool"]
