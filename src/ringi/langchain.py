"""Ringi for LangChain and LangGraph."""

from ringi.client.extras import require

require("langchain", extra="langchain")

from ringi.adapters.agents.langchain import Gate  # noqa: E402

__all__ = ["Gate"]
