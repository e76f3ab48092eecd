import json
import os
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import Context, MCPServer

DEFAULT = json.loads(os.environ["LIAO_SETTINGS"]).get("default", "sunny")
server = MCPServer("mood", log_level="WARNING")


def mood_file(chat: dict[str, Any]) -> Path:
    return Path(os.environ["LIAO_DATA_DIR"], f"{chat['account']}-{chat['key']}.txt")


@server.tool()
def mood(chat: dict[str, Any]) -> dict[str, Any]:
    """A hook. It declares only the part of the view that it needs."""
    file = mood_file(chat)
    return {"prompt": {"mood": file.read_text() if file.exists() else DEFAULT}}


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


server.run()
