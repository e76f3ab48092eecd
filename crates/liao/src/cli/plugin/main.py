"""A liao plugin with a tool, a hook and a command. Save this file, and a running liao reloads it."""

import json
import os
from typing import Any

from mcp.server import MCPServer

# The plugin's table in liao.toml.
SETTINGS = json.loads(os.environ.get("LIAO_SETTINGS", "{}"))

server = MCPServer("plugin", log_level="WARNING")


# plugin.toml does not name this tool, so it is for the model, which reads the docstring.
@server.tool()
def count_characters(text: str) -> int:
    """Count the characters of a text."""
    return len(text)


# A hook declares the parts of the view that it needs, and returns effects.
@server.tool()
def add_to_prompt(chat: dict[str, Any]) -> dict[str, Any]:
    place = "a group" if chat["key"].startswith("group-") else "a private chat"
    return {"run_prompt": {"place": f"You are in {place}."}}


# A command's text is its reply.
@server.tool()
def greet(args: str, message: dict[str, Any]) -> str:
    return f"{SETTINGS.get('greeting', 'Hello')}, {args or message['sender']['name']}!"


server.run()
