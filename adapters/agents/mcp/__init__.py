"""`ringi mcp`: a proxy that gates the tools of an MCP server."""
