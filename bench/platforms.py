"""The same turns on each platform. Each stand-in is a `Gateway` that speaks another protocol on loopback."""

from __future__ import annotations

import asyncio
import itertools
import json
import random
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import psutil
from aiohttp import web
from bots import Bot, liao
from gateway import PATIENCE_S, Gateway
from harness import sentence, settled
from model import Model
from world import BOT, TOKEN, Json, free_port, text_of

CHATS, TURNS_EACH, SINGLE_TURNS = 200, 10, 1000
ADMINS = ["qq.102000:1", "telegram:1", "satori.rig:1"]


class Dialled(Gateway):
    """A platform that liao dials. A subclass turns each of OneBot's events into its own."""

    def __init__(self) -> None:
        super().__init__()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.ready = asyncio.Event()
        self.sequence = itertools.count(1)

    def settings(self) -> Json:
        raise NotImplementedError

    async def handle(self, request: web.Request) -> web.StreamResponse:
        raise NotImplementedError

    async def connect(self, url: str) -> None:
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()
        await asyncio.wait_for(self.ready.wait(), PATIENCE_S)

    async def close(self) -> None:
        await super().close()
        await self._runner.cleanup()

    def posted(self, text: str) -> int:
        return int(self.act("send_msg", {"message": text})["message_id"])

    async def converse(self, request: web.Request, hello: Json | None, answers: dict[int, Json]) -> web.StreamResponse:
        """Serves a WebSocket that answers each opcode in one way."""
        self.socket = socket = web.WebSocketResponse()
        await socket.prepare(request)
        if hello:
            await socket.send_json(hello)
        async for frame in socket:
            await socket.send_json(answers[json.loads(frame.data)["op"]])
            self.ready.set()
        return socket


class QqOfficial(Dialled):
    def settings(self) -> Json:
        return {"qq_official": [{"app_id": "102000", "secret": TOKEN, "api_url": self.url}]}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if request.path.endswith("/messages"):
            number = self.posted((await request.json())["content"])
            return web.json_response({"id": f"ROBOT1.0_{number:090}", "ext_info": {"ref_idx": f"REFIDX_{number:040}"}})
        if request.path == "/websocket":
            ready = {"op": 0, "s": next(self.sequence), "t": "READY", "d": {"session_id": "1", "user": {}}}
            return await self.converse(
                request, {"op": 10, "d": {"heartbeat_interval": 41250}}, {1: {"op": 11}, 2: ready}
            )
        return web.json_response({"access_token": TOKEN, "expires_in": "7200", "url": f"{self.url}/websocket"})

    async def push(self, event: Json) -> None:
        person, number = f"{event['user_id']:032X}", event["message_id"]
        data = {
            "id": f"ROBOT1.0_{number:090}",
            "content": text_of(event["message"]),
            "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
            "author": {"id": person, "member_openid": person, "username": event["sender"]["nickname"], "bot": False},
            "group_openid": f"{event['group_id']:032X}",
            "message_scene": {"source": "default", "ext": [f"msg_idx=REFIDX_{number:040}"]},
        }
        frame = {"op": 0, "s": next(self.sequence), "t": "GROUP_AT_MESSAGE_CREATE", "d": data}
        await self.socket.send_str(json.dumps(frame, ensure_ascii=False))


class Telegram(Dialled):
    def __init__(self) -> None:
        super().__init__()
        self.updates: list[Json] = []
        self.news = asyncio.Event()

    def settings(self) -> Json:
        return {"telegram": [{"token": f"{BOT}:{TOKEN}", "api_url": self.url}]}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        params = await request.json()
        result: object = True
        match request.path.rsplit("/", 1)[1]:
            case "getMe":
                result = {"id": BOT, "first_name": "小聊", "username": "liao_bot", "can_read_all_group_messages": True}
            case "getChatAdministrators":
                result = []
            case "sendMessage":
                result = {"message_id": self.posted(params["text"]), "text": params["text"]}
            case "getUpdates":
                self.ready.set()
                self.updates = [update for update in self.updates if update["update_id"] >= params.get("offset", 0)]
                if not self.updates and params["timeout"]:
                    self.news.clear()
                    await self.news.wait()
                result = self.updates[:100]
        return web.json_response({"ok": True, "result": result})

    async def push(self, event: Json) -> None:
        message = {
            "message_id": event["message_id"],
            "date": event["time"],
            "from": {"id": event["user_id"], "is_bot": False, "first_name": event["sender"]["nickname"]},
            "chat": {"id": -event["group_id"], "type": "supergroup", "title": event["group_name"]},
            "text": "@liao_bot" + text_of(event["message"]),
            "entities": [{"type": "mention", "offset": 0, "length": 9}],
        }
        self.updates.append({"update_id": next(self.sequence), "message": message})
        self.news.set()


class Satori(Dialled):
    def __init__(self) -> None:
        super().__init__()
        self.login = {"sn": 0, "platform": "rig", "user": {"id": str(BOT)}, "status": 1}

    def settings(self) -> Json:
        return {"satori": [{"url": self.url}]}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if request.path == "/v1/events":
            return await self.converse(request, None, {1: {"op": 2}, 3: {"op": 4, "body": {"logins": [self.login]}}})
        content = (await request.json())["content"]
        return web.json_response([{"id": str(self.posted(content)), "content": content}])

    async def push(self, event: Json) -> None:
        body = {
            "sn": next(self.sequence),
            "type": "message-created",
            "timestamp": event["time"] * 1000,
            "login": self.login,
            "guild": {"id": str(event["group_id"]), "name": event["group_name"]},
            "channel": {"id": str(event["group_id"]), "type": 0},
            "user": {"id": str(event["user_id"]), "name": event["sender"]["nickname"]},
            "message": {"id": str(event["message_id"]), "content": f'<at id="{BOT}"/>{text_of(event["message"])}'},
        }
        await self.socket.send_str(json.dumps({"op": 0, "body": body}, ensure_ascii=False))


PLATFORMS: dict[str, type[Gateway]] = {
    "onebot": Gateway,
    "qq_official": QqOfficial,
    "telegram": Telegram,
    "satori": Satori,
}


async def turns(bot: Bot, gateway: Gateway, rng: random.Random, scale: float) -> dict[str, float]:
    async def converse(group: int) -> None:
        for n in range(TURNS_EACH):
            await gateway.ask(sentence(rng), 20001 + n % 7, group)

    await gateway.ask("在吗", 20001, 30000)
    cpu = await settled(bot)
    memory = psutil.Process(bot.process.pid).memory_info()
    figures = {
        "idle memory, MB": memory.rss / 1e6,
        "of that not mapped from files, MB": (memory.rss - memory.shared) / 1e6,
    }

    single = int(SINGLE_TURNS * scale)
    for n in range(single):
        await gateway.ask(sentence(rng), 20001 + n % 7, 31000 + n % 100)
    before, cpu = cpu, await settled(bot)
    figures["one at a time: CPU per turn, ms"] = (cpu - before) * 1e3 / single

    chats = int(CHATS * scale)
    await asyncio.gather(*(converse(32000 + n) for n in range(chats)))
    figures["many chats: CPU per turn, ms"] = (await settled(bot) - cpu) * 1e3 / (chats * TURNS_EACH)
    return figures


async def measure(name: str, scale: float, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        model, gateway = Model(), PLATFORMS[name]()
        settings: Json = {}
        if isinstance(gateway, Dialled):
            settings = gateway.settings() | {"onebot": None, "bot": {"admins": ADMINS}}
        bot = liao(Path(home), model, settings)
        await model.start()
        bot.start()
        try:
            await gateway.connect(bot.url)
            return await turns(bot, gateway, random.Random(seed), scale)
        except Exception:
            print((bot.home / "output.log").read_text(errors="replace")[-2000:])
            raise
        finally:
            bot.kill()
            await gateway.close()
            await model.stop()
