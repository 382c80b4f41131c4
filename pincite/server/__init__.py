"""The long-running processes: the HTTP server, the MCP server and the watcher of folders."""
