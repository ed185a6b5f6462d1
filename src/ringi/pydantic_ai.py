"""Ringi for Pydantic AI."""

from ringi.client.extras import require

require("pydantic_ai", extra="pydantic-ai")

from ringi.adapters.agents.pydantic_ai import Gate  # noqa: E402

__all__ = ["Gate"]
