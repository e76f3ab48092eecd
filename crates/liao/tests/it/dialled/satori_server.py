"""satori-python's server with one login. It prints its URL, posts each line of its input as a member's message, and
prints each message of the bot's as its own parser reads it."""

import asyncio
import io
import itertools
import json
import socket
import sys
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from loguru import logger
from PIL import Image
from satori import Api, Channel, Event, Guild, Login, MessageObject, User
from satori.parser import parse
from satori.server import Request, Response, Server

LOGIN = Login(platform="sandbox", user=User("bot", "liao"))


class Sandbox:
    async def get_logins(self) -> list[Login]:
        return [LOGIN]

    @staticmethod
    def proxy_urls() -> list[str]:
        return []

    def ensure(self, platform: str, self_id: str) -> bool:
        return (platform, self_id) == ("sandbox", "bot")

    async def handle_internal(self, request: Request[Any], path: str) -> Response:
        picture = io.BytesIO()
        Image.new("RGB", (64, 64)).save(picture, "PNG")
        return Response(picture.getvalue())

    async def handle_proxied(self, prefix: str, url: str) -> None:
        return None

    async def publisher(self) -> AsyncIterator[Event]:
        for count in itertools.count():
            message = MessageObject(f"m{count}", (await asyncio.to_thread(sys.stdin.readline)).strip())
            place = {"guild": Guild("guild"), "channel": Channel("channel")}
            yield Event("message-created", datetime.now(), LOGIN, message=message, user=User("ann", "Ann"), **place)
            print(f"posted {message.id}", file=sys.stderr)


with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
logger.remove()
server = Server(host="127.0.0.1", port=port, token="token")
server.apply(Sandbox())


@server.route(Api.MESSAGE_CREATE)
async def create(request: Request[Any]) -> list[MessageObject]:
    elements = parse(request.params["content"])
    print(json.dumps([[element.type, element.attrs.get("text") or element.attrs.get("id")] for element in elements]))
    return [MessageObject("sent", request.params["content"])]


print(f"http://127.0.0.1:{port}")
server.run()
