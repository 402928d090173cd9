"""A workflow behind a web page, an OpenAI-compatible chat endpoint and an MCP server."""
