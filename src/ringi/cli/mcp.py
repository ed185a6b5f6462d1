def mcp() -> None:
    """Gate the tools of an MCP server."""
