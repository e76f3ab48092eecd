"""Gives the bot a mood in each chat, which the model can change; reads QQ's dice and rolls its own."""

import json
import os
import random
from pathlib import Path
from typing import Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

SETTINGS = json.loads(os.environ["LIAO_SETTINGS"])
DATA = Path(os.environ["LIAO_DATA_DIR"])

server = MCPServer("mood", log_level="WARNING")


def mood_file(chat: dict[str, Any]) -> Path:
    return DATA / f"{chat['account']}-{chat['key']}.txt"


@server.tool()
def mood(chat: dict[str, Any]) -> dict[str, Any]:
    """A hook. It declares only the part of the view that it needs."""
    file = mood_file(chat)
    return {"prompt": {"mood": file.read_text() if file.exists() else SETTINGS.get("default", "sunny")}}


@server.tool()
def set_mood(mood: Literal["sunny", "sleepy", "grumpy"], context: Context) -> str:
    """Change your mood in this chat."""
    meta: Any = context.request_context.meta
    mood_file(meta["liao/caller"]["chat"]).write_text(mood)
    return f"You are {mood} now."


@server.tool()
def read_dice(data: dict[str, Any]) -> str:
    """A parser: what the model reads in the place of the segment."""
    return f"a die that shows {data.get('result', 'nothing')}"


@server.tool()
def roll(args: str) -> str:
    """A command."""
    sides = args or "6"
    if not (sides.isdecimal() and len(sides) < 7 and int(sides) > 0):
        return "/roll [sides]"
    return f"🎲 {random.randint(1, int(sides))}"


server.run()
