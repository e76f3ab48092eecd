"""A model server on loopback that answers at once."""

from __future__ import annotations

import itertools
import json
import ssl
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from world import MARK, Json, free_port, text_of


def say(text: str) -> Json:
    return {"role": "assistant", "content": text}


_call_ids = itertools.count(1)


def call(*calls: tuple[str, Json]) -> Json:
    """An assistant message that calls tools."""
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {
                "id": f"call_{next(_call_ids)}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": json.dumps(args, ensure_ascii=False),
                },
            }
            for name, args in calls
        ],
    }


def tools_of(request: Json) -> list[str]:
    return [t["function"]["name"] for t in request.get("tools") or []]


def history_fault(messages: list[Json]) -> str | None:
    """Why a strict provider would answer 400 to this history, if it would."""
    waiting: set[str] = set()
    for m in messages:
        if m["role"] == "tool":
            if m.get("tool_call_id") not in waiting:
                return "a tool message answers no pending tool call"
            waiting.remove(m["tool_call_id"])
        elif waiting:
            break
        elif m["role"] == "assistant":
            if not m.get("content") and not m.get("tool_calls"):
                return "an assistant message has neither content nor tool calls"
            waiting = {c["id"] for c in m.get("tool_calls") or []}
    return "a tool call has no tool message" if waiting else None


class Model:
    """A strict Chat Completions server. Replace `script` to decide what it answers."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self.script: Callable[[Json], Awaitable[Json | web.StreamResponse]] = self.answer_marks
        self.tls: ssl.SSLContext | None = None
        self.bodies: list[bytes] = []
        self.faults: list[str] = []
        self.answered: set[str] = set()
        self.busy_s = 0.0  # time spent in this server, which latency figures leave out

    async def start(self) -> None:
        app = web.Application(client_max_size=1 << 27)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096, ssl_context=self.tls).start()

    async def stop(self) -> None:
        await self._runner.cleanup()

    @property
    def requests(self) -> list[Json]:
        return [json.loads(b) for b in self.bodies]

    def open_marks(self, request: Json) -> list[str]:
        recent = "".join(text_of(m.get("content")) for m in request["messages"][-40:] if m["role"] == "user")
        return [m for m in dict.fromkeys(MARK.findall(recent)) if m not in self.answered]

    async def answer_marks(self, request: Json) -> Json:
        """The default script: answer each marked question once, and have nothing else to say."""
        marks = self.open_marks(request)
        if request["model"] == "judge":
            return say(json.dumps({"should_respond": bool(marks), "reason": "rig"}))
        if request["model"] == "helper":
            is_learning = "JSON array" in request["messages"][0]["content"]
            return say("[]" if is_learning else "大家聊了日常琐事，没有未完成的事项。")
        self.answered.update(marks)
        answer = f"{''.join(marks)} 这个问题不难，先把步骤理清楚再动手，遇到报错就把完整信息发出来，我们一起看。"
        named = {key: t for t in tools_of(request) for key in ("send_text", "pass_and_wait") if t.endswith(key)}
        if len(named) < 2:
            return say(answer)
        speak = [(named["send_text"], {"content": answer})] if marks else []
        return call(*speak, (named["pass_and_wait"], {}))

    async def _complete(self, http: web.Request) -> web.StreamResponse:
        body = await http.read()
        began = time.perf_counter()
        self.bodies.append(body)
        request = json.loads(body)
        if fault := history_fault(request["messages"]):
            self.faults.append(fault)
            return web.json_response({"error": {"message": fault, "type": "invalid_request_error"}}, status=400)
        size = len(prompt_of(request))
        message = await self.script(request)
        response = message if isinstance(message, web.StreamResponse) else completion(request, message, size // 4)
        self.busy_s += time.perf_counter() - began
        return response

    def prompt_bytes(self, since: int = 0) -> tuple[int, int]:
        """Prompt bytes sent from request `since` on, and how many of them a prefix cache would serve."""
        seen: set[int] = set()
        total = cached = 0
        for n, request in enumerate(self.requests):
            prompt, chain, hits = prompt_of(request), hash(request["model"]), 0
            for at in range(0, len(prompt) - 255, 256):  # 256 bytes is about one 64-token cache block
                chain = hash((chain, prompt[at : at + 256]))
                hits += 256 * (chain in seen)
                seen.add(chain)
            if n >= since:
                total, cached = total + len(prompt), cached + hits
        return total, cached


def prompt_of(request: Json) -> bytes:
    """A request as a provider's cache reads it: the tools, then the messages."""
    parts = [json.dumps(request.get("tools") or [], ensure_ascii=False)]
    for m in request["messages"]:
        calls = json.dumps(m["tool_calls"], ensure_ascii=False) if m.get("tool_calls") else ""
        parts.append(f"<{m['role']}>{text_of(m.get('content'))}{calls}")
    return "".join(parts).encode()


def completion(request: Json, message: Json, prompt_tokens: int) -> web.Response:
    head = {"id": "chatcmpl-rig", "created": int(time.time()), "model": request["model"]}
    finish = "tool_calls" if message.get("tool_calls") else "stop"
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 40, "total_tokens": prompt_tokens + 40}
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return web.json_response({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    delta = dict(message)
    if calls := message.get("tool_calls"):
        delta["tool_calls"] = [{"index": i, **c} for i, c in enumerate(calls)]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]
    events = [json.dumps({**head, "object": "chat.completion.chunk", **c}) for c in chunks] + ["[DONE]"]
    return web.Response(text="".join(f"data: {e}\n\n" for e in events), content_type="text/event-stream")
