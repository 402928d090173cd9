"""A workflow behind an OpenAI-compatible chat endpoint and an MCP server."""
