"""Upgrades a million messages, moves them to PostgreSQL, and times the bot and its pages on both databases."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import random
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import aiohttp
from bots import Bot, liao
from features import postgres_server, wait_ms
from gateway import Gateway
from harness import settled
from knowledge import sentences
from model import Model, call
from world import BOT, TOKEN, Json, free_port

FIRST_SCHEMA = Path(__file__).parent.parent / "crates/liao/tests/it/cluster/schema_1/sqlite.sql"
DAYS = 90
ROUNDS = 21
LARGEST = 40_000
CHAT = f"{BOT}/group-{LARGEST}"
HOUR_NS = 3600 * 10**9
# What the first schema derives from the messages, and a run for every tenth.
DERIVED = f"""
    CREATE TEMP VIEW added AS SELECT * FROM messages WHERE chat >= '{CHAT}' AND chat LIKE '%/group-%';
    INSERT INTO chats (chat, title, last_seq) SELECT chat, '群', max(seq) FROM added GROUP BY chat;
    INSERT INTO speakers SELECT DISTINCT speaker, chat FROM added;
    INSERT INTO activity SELECT chat, at / {HOUR_NS}, count(*), 0, min(id), max(id) FROM added GROUP BY 1, 2;
    REPLACE INTO activity SELECT '', at / {HOUR_NS}, count(*), 0, min(id), max(id) FROM added GROUP BY 2;
    INSERT INTO pending_calls
        SELECT NULL, at / {HOUR_NS}, chat, speaker, 'actor', 'rig/actor', 1, 0, 2000, 1800, 50, 700
        FROM added WHERE id % 10 = 0;
    INSERT INTO runs
        SELECT chat, seq, at, 0, json_set((SELECT trace FROM runs), '$.id', seq, '$.chat.key', substr(chat, 7))
        FROM added WHERE id % 10 = 0;
"""


def fill(path: Path, count: int, rng: random.Random, sentence: Callable[[], str]) -> None:
    """Half of the messages are in one of 200 groups."""
    began = time.time_ns() - DAYS * 24 * HOUR_NS

    def row(number: int) -> tuple[object, ...]:
        at = began + DAYS * 24 * HOUR_NS * number // count
        group = LARGEST + rng.randrange(2) * rng.randrange(1, 200)
        segments = json.dumps([{"type": "text", "text": sentence()}], ensure_ascii=False)
        return f"{BOT}/group-{group}", at // 1000, -number - 1, at, 20_000 + int(500 ** rng.random()), segments

    insert = f"""INSERT INTO messages VALUES (NULL, {BOT}, ?, ?, ?, ?, ?, 3, 0, NULL, '{{"kind":"not_addressed"}}',
        '["群友","member",{{"kind":"person"}}]', ?)"""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(FIRST_SCHEMA.read_text())
        database.executemany(insert, map(row, range(count)))
        database.executescript(DERIVED)


def peak_mb(bot: Bot) -> float:
    return int(Path(f"/proc/{bot.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3


async def upgrade(bot: Bot) -> None:
    async def run_until(logged: str) -> None:
        (bot.home / "output.log").write_text("")
        bot.start()
        while not re.search(logged, (bot.home / "output.log").read_text()):
            assert bot.process.poll() is None, (bot.home / "output.log").read_text()
            await asyncio.sleep(0.1)

    await run_until(r"index.* [5-9]\d%")
    bot.kill()
    began = time.perf_counter()
    await run_until("ws://")
    print(f"upgrade, after a kill halfway: {time.perf_counter() - began:.0f} s, {peak_mb(bot):.0f} MB at the peak")
    bot.kill()


def pages(word: str) -> dict[str, list[str]]:
    """Each page of the dashboard with the requests that it makes together."""

    def overview(hours: int) -> list[str]:
        usage = [f"usage?hours={hours}&by=hour", f"usage?hours={hours}&by=chat&limit=6", f"activity?hours={hours}"]
        return [*usage, "status", "budget", "chats?limit=6", "failures?limit=6", "runs?limit=20", "settings/problems"]

    beside = ["", "/messages", "/outbox", "/settings", "/notes", "/learned", "/schedules", "/agents"]
    long_ago = time.time_ns() // 1000 - DAYS * 12 * HOUR_NS // 1000
    return {
        "overview, 24 hours": overview(24),
        "overview, 30 days": overview(720),
        "chats": ["chats?limit=200"],
        "chats, filtered": ["chats?limit=200&q=4001"],
        "a chat": [*(f"chats/{CHAT}{end}" for end in beside), f"budget?chat={CHAT}", f"usage?chat={CHAT}&hours=168"],
        "a chat, 45 days back": [f"chats/{CHAT}/messages?{side}={long_ago}" for side in ("before", "after")],
        "a chat, searched": [f"chats/{CHAT}/messages?q={word}"],
        "set-up": ["providers", "gateway", "status", "setup", "failures", "chats?limit=10"],
        "plugins and tools": ["plugins", "settings", "permissions"],
    }


async def measure(bot: Bot, gateway: Gateway, model: Model, port: int, sentence: Callable[[], str]) -> dict[str, float]:
    headers = {"Authorization": f"Bearer {TOKEN}"}
    bot.start()
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers=headers, raise_for_status=True) as http:

        async def get(path: str) -> None:
            await (await http.get(f"/api/v1/{path}")).read()

        async def median(act: Callable[[], Awaitable[object]]) -> float:
            return statistics.median([await wait_ms(model, act()) for _ in range(ROUNDS)])

        recalls = itertools.cycle([True, False])

        async def recall_first(request: Json) -> Json:
            asked = request["model"] == "actor" and next(recalls)
            return call(("recall", {"query": sentence()[:6]})) if asked else await model.answer_marks(request)

        def page(name: str) -> Callable[[], Awaitable[object]]:
            return lambda: asyncio.gather(*map(get, pages(sentence()[:4])[name]))

        await gateway.connect(bot.url)
        # This waits until the reports are up to date.
        await get("usage?hours=24&by=hour")
        await settled(bot)
        groups = itertools.count(50_000)
        out = {"a turn in a new chat": await median(lambda: gateway.ask(sentence(), 20001, next(groups)))}
        out["a turn in the largest"] = await median(lambda: gateway.ask(sentence(), 20001, LARGEST))
        model.script = recall_first
        out["the same with `recall`"] = await median(lambda: gateway.ask(sentence(), 20001, LARGEST))
        model.script = model.answer_marks
        out |= {f"page: {name}": await median(page(name)) for name in pages("")}
        out["memory afterwards, MB"] = bot.rss_mb()
    bot.kill()
    return out


def timed(bot: Bot, *args: str) -> None:
    began = time.perf_counter()
    subprocess.run([bot.command[0], *args, "--home", bot.home], check=True, capture_output=True)
    print(f"liao {args[0]}: {time.perf_counter() - began:.0f} s")


async def report(seed: int, scale: float) -> None:
    rng, model, port = random.Random(seed), Model(), free_port()
    gateway = Gateway()
    sentence = sentences(rng, None)
    settings: Json = {"web": {"listen": f"127.0.0.1:{port}"}, "limits": {"trace_days": 0}}
    await model.start()
    with tempfile.TemporaryDirectory() as folder, postgres_server() as url:
        home, archive = Path(folder, "home"), f"{folder}/liao.tar"
        home.mkdir()
        fill(home / "liao.db", int(1e6 * scale), rng, sentence)
        bot = liao(home, model, settings)
        try:
            await upgrade(bot)
            on_sqlite = await measure(bot, gateway, model, port, sentence)
            timed(bot, "backup", archive)
            shutil.rmtree(home)
            home.mkdir()
            bot = liao(home, model, settings | {"store": {"url": url}})
            timed(bot, "restore", archive, "--force")
            bot = liao(home, model, settings | {"store": {"url": url}})
            on_postgres = await measure(bot, gateway, model, port, sentence)
        finally:
            if hasattr(bot, "process"):
                bot.kill()
            await gateway.close()
            await model.stop()
    print(f"{'median wait, ms':32}{'SQLite':>12}{'PostgreSQL':>12}")
    for row, figure in on_sqlite.items():
        print(f"{row:32}{figure:12.1f}{on_postgres[row]:12.1f}")
