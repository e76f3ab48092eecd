"""Scores how much of a group's past reaches the model, unasked and through `recall`.

It reads LoCoMo's JSON, or a text file such as `chinese_chat.txt`.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import random
import re
import shlex
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import tomli_w
import tomllib
from bots import Bot, liao
from gateway import Gateway
from harness import running, settled
from model import Model, call, say
from world import Json, free_port, text_of

GROUP = 30001
QUESTIONS_PER_CHAT = 60
EXCERPT = 30  # a line counts as seen if this many of its letters in a row are, since long ones are cut
EMBEDDED_PER_S = 25


@dataclass
class Prompt:
    asker: str
    text: str
    evidence: list[str]  # the lines that answer it; small talk has none


@dataclass
class Chat:
    days: list[list[tuple[str, str]]] = field(default_factory=list)  # each line's speaker and text
    questions: list[Prompt] = field(default_factory=list)
    small_talk: list[Prompt] = field(default_factory=list)
    ids: dict[str, int] = field(default_factory=dict)

    def event(self, gateway: Gateway, name: str, text: str, mention: bool = False) -> Json:
        event = gateway.message(text, self.ids.setdefault(name, 20001 + len(self.ids)), GROUP, mention)
        event["sender"]["nickname"] = name
        return event


def letters(text: str) -> str:
    return re.sub(r"\\n|\W", "", text.lower())


def read_locomo(path: Path, seed: int) -> Iterator[Chat]:
    for sample in json.loads(path.read_text()):
        talk = sample.get("conversation", sample)
        days = [turns for key, turns in talk.items() if re.fullmatch(r"session_\d+", key)]
        texts = {turn["dia_id"]: turn["text"] for turns in days for turn in turns if letters(turn["text"])}
        answerable = [qa for qa in sample["qa"] if qa["evidence"] and texts.keys() >= set(qa["evidence"])]
        chosen = random.Random(seed).sample(answerable, min(QUESTIONS_PER_CHAT, len(answerable)))
        yield Chat(
            days=[[(turn["speaker"], turn["text"]) for turn in turns if turn["text"]] for turns in days],
            questions=[Prompt("群友", qa["question"], [texts[line] for line in qa["evidence"]]) for qa in chosen],
        )


def read_text(path: Path) -> Chat:
    chat = Chat(days=[[]])
    for line in path.read_text().splitlines():
        name, _, text = line.partition(": ")
        if line == "---":
            chat.days.append([])
        elif line.startswith("? "):
            chat.questions.append(Prompt(name[2:], text, [chat.days[-1][-1][1]]))
        elif line.startswith("~ "):
            chat.small_talk.append(Prompt(name[2:], text, []))
        elif not line.startswith("#"):
            chat.days[-1].append((name, text))
    return chat


def percent_seen(evidence: list[str], shown: str) -> float:
    shown = letters(shown)

    def is_seen(line: str) -> bool:
        return any(line[start : start + EXCERPT] in shown for start in range(0, max(1, len(line) - EXCERPT + 1), 10))

    return 100 * sum(is_seen(letters(line)) for line in evidence) / len(evidence)


@contextlib.asynccontextmanager
async def serving(command: str) -> AsyncIterator[str]:
    """Starts an embedding server, and gives its base URL once it answers."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/v1"
    quiet = asyncio.subprocess.DEVNULL
    server = await asyncio.create_subprocess_exec(*shlex.split(command), str(port), stdout=quiet, stderr=quiet)
    try:
        async with asyncio.timeout(120), aiohttp.ClientSession(raise_for_status=True) as http:
            while True:
                with contextlib.suppress(aiohttp.ClientError):
                    await http.post(f"{url}/embeddings", json={"model": "embed", "input": ["hello"]})
                    break
                await asyncio.sleep(0.2)
        yield url
    finally:
        server.kill()
        await server.wait()


def launch(home: Path, model: Model, embeddings: str | None) -> Bot:
    bot = liao(home, model, {"plugins": {"memory": {"embed_per_run": 5000}}})
    if embeddings:
        settings = tomllib.loads((home / "liao.toml").read_text())
        provider = {"name": "local", "base_url": embeddings, "models": [{"name": "embed"}]}
        settings["providers"].append(settings["providers"][0] | provider)
        settings["tasks"]["embedding"] = ["local/embed"]
        (home / "liao.toml").write_text(tomli_w.dumps(settings))
    return bot


async def put(gateway: Gateway, model: Model, chat: Chat, prompt: Prompt) -> tuple[str, str]:
    """The request that a prompt leads to, and what `recall` returns for its text."""
    answered: asyncio.Future[list[Json]] = asyncio.get_running_loop().create_future()
    unasked: list[str] = []

    async def script(request: Json) -> Json:
        if not unasked:
            unasked.extend(text_of(message.get("content")) for message in request["messages"])
            return call(("recall", {"query": prompt.text}))
        answered.set_result(request["messages"])
        return say("好")

    model.script = script
    await gateway.push(chat.event(gateway, prompt.asker, prompt.text, mention=True))
    messages = await asyncio.wait_for(answered, 60)
    return "\n".join(unasked), "".join(text_of(m["content"]) for m in messages if m["role"] == "tool")


async def score(chat: Chat, embeddings: str | None, figures: dict[str, list[float]]) -> None:
    async with running(lambda home, model: launch(home, model, embeddings)) as (bot, gateway, model):
        for day, lines in enumerate(chat.days):
            morning = int(time.time()) - 86400 * (len(chat.days) - day + 1)
            for place, (name, text) in enumerate(lines):
                await gateway.push(chat.event(gateway, name, text) | {"time": morning + 10 * place})
        await gateway.ask("hello", 20099, GROUP)
        await asyncio.sleep(sum(map(len, chat.days)) / EMBEDDED_PER_S if embeddings else 0)
        await settled(bot)
        bot.kill()
        with tempfile.TemporaryDirectory() as snapshot:
            shutil.copytree(bot.home, snapshot, dirs_exist_ok=True)
            # Each prompt meets the same stored state, so that none sees what another brought up.
            for prompt in chat.questions + chat.small_talk:
                shutil.rmtree(bot.home)
                shutil.copytree(snapshot, bot.home)
                bot.start()
                await gateway.connect(bot.url)
                request, result = await put(gateway, model, chat, prompt)
                bot.kill()
                old_lines = "".join(re.findall(r"<earlier>.*?</earlier>", request, re.DOTALL))
                if not prompt.evidence:
                    figures["small talk that brings old lines, %"].append(100 * bool(old_lines))
                    continue
                without = request.replace(old_lines, "")
                figures["evidence in the history alone, %"].append(percent_seen(prompt.evidence, without))
                figures["evidence seen unasked, %"].append(percent_seen(prompt.evidence, request))
                figures["old lines in a request, kB"].append(len(old_lines.encode()) / 1e3)
                figures["evidence in recall's result, %"].append(percent_seen(prompt.evidence, result))
                figures["recall's result, kB"].append(len(result.encode()) / 1e3)


async def report(path: Path, embedder: str | None, seed: int) -> None:
    figures: dict[str, list[float]] = defaultdict(list)
    async with contextlib.AsyncExitStack() as stack:
        embeddings = await stack.enter_async_context(serving(embedder)) if embedder else None
        for chat in read_locomo(path, seed) if path.suffix == ".json" else [read_text(path)]:
            await score(chat, embeddings, figures)
    for row, values in figures.items():
        print(f"{row:40}{statistics.mean(values):10.2f}   of {len(values)}")
