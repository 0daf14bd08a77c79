"""A LangGraph store. It needs the extra `langgraph`."""

from .store import CommonplaceStore

__all__ = ["CommonplaceStore"]
