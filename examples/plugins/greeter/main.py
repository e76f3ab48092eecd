"""Welcomes each new member of a group, in the operator's words."""

from typing import Any

from mcp.server import MCPServer

server = MCPServer("greeter", log_level="WARNING")


@server.tool()
def greet(notice: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    return {"send": [{"at": notice["person"], "text": settings["greeting"]}]}


server.run()
