"""A bot behind a reverse WebSocket that answers each message at once, by repeating it."""

import json
import sys

from aiohttp import web


async def converse(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    async for frame in socket:
        event = json.loads(frame.data)
        if event.get("post_type") == "message":
            params = {"group_id": event["group_id"], "message": event["message"][-1:]}
            await socket.send_json({"action": "send_group_msg", "params": params, "echo": event["message_id"]})
    return socket


app = web.Application()
app.router.add_get("/ws", converse)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
