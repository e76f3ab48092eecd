"""Each evening, has a model sum up the day's talk in each of the operator's groups."""

import os
from typing import Any

import httpx2
from mcp.server import MCPServer

server = MCPServer("digest", log_level="WARNING")
token = {"Authorization": "Bearer " + os.environ["LIAO_API_TOKEN"]}
liao = httpx2.Client(base_url=os.environ["LIAO_API_URL"], headers=token, timeout=300)


@server.tool()
def digest(chat: dict[str, Any], lines: list[str]) -> dict[str, Any]:
    if not lines:
        return {}
    ask = {"system": "Sum up this group's day in its own language, in five plain lines.", "text": "\n".join(lines)}
    answer = liao.post(f"/chats/{chat['account']}/{chat['key']}/completions", json=ask).raise_for_status()
    return {"send": [answer.json()["text"]]}


server.run()
