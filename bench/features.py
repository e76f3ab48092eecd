"""Times what the comparison does not, each on a small and a large input, beside a plain turn of the same run."""

from __future__ import annotations

import asyncio
import contextlib
import glob
import json
import os
import random
import shutil
import ssl
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil
from aiohttp import web
from bots import Bot, liao
from gateway import Gateway
from harness import running, sentence, settled
from model import Model, call
from world import BOT, TOKEN, Json, free_port


@dataclass
class Row:
    name: str
    wall_ms: float
    cpu_ms: float | None = None
    worst_ms: float | None = None


Rows = AsyncIterator[Row]


async def wait_ms(model: Model, act: Awaitable[object]) -> float:
    """How long `act` takes, less the time spent in the fake model."""
    began, busy = time.perf_counter(), model.busy_s
    await act
    return (time.perf_counter() - began - (model.busy_s - busy)) * 1e3


async def measure(name: str, bot: Bot, model: Model, times: int, act: Callable[[int], Awaitable[object]]) -> Row:
    """The median and the longest wait, and the bot's mean CPU time."""
    cpu = await settled(bot)
    waits = [await wait_ms(model, act(n)) for n in range(times)]
    return Row(name, statistics.median(waits), (await settled(bot) - cpu) * 1e3 / times, max(waits))


def own_cpu_ms(bot: Bot) -> float:
    """The CPU time of the bot's process, without its children's."""
    times = psutil.Process(bot.process.pid).cpu_times()
    return float(times.user + times.system) * 1e3


def turns(gateway: Gateway, rng: random.Random, first_group: int = 40000) -> Callable[[int], Awaitable[object]]:
    """Turns in chats that stay short."""
    return lambda n: gateway.ask(sentence(rng), 20001, first_group + n // 5)


def configured(settings: Json) -> Callable[[Path, Model], Bot]:
    return lambda home, model: liao(home, model, settings)


async def plain(rng: random.Random) -> Rows:
    async with running(liao) as (bot, gateway, model):
        yield await measure("plain turn", bot, model, 1000, turns(gateway, rng))
    limits = {"enable": True, "user_per_minute": 0, "sends_per_minute": 0, "user_daily_tokens": 0}
    async with running(configured({"limits": limits})) as (bot, gateway, model):
        yield await measure("turn with budgets on", bot, model, 1000, turns(gateway, rng))


async def external_hook(rng: random.Random) -> Rows:
    """Two bots take short turns, so that drift falls on both. The CPU time is liao's own, less the plugin's."""

    def with_hook(home: Path, model: Model) -> Bot:
        folder = home / "plugins/hook"
        folder.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("instant_hook.py"), folder)
        manifest = f"name = 'hook'\nversion = '1'\napi_version = '1'\ncommand = ['{sys.executable}', 'instant_hook.py']"
        (folder / "plugin.toml").write_text(f"{manifest}\n[[hooks]]\nevent = 'before_request'\ntool = 'mood'")
        return liao(home, model)

    async with running(liao) as without, running(with_hook) as hooked:
        bots = {"turn without an external hook": without, "turn with an external hook": hooked}
        waits: dict[str, list[float]] = {name: [] for name in bots}
        for _, gateway, _ in bots.values():
            await gateway.ask("在吗", 20001, 30000)
        before = {name: own_cpu_ms(bot) for name, (bot, _, _) in bots.items()}
        for first in range(0, 4000, 25):
            for name, (_, gateway, model) in bots.items():
                waits[name] += [await wait_ms(model, turns(gateway, rng)(n)) for n in range(first, first + 25)]
        assert b"<mood>sunny</mood>" in hooked[2].bodies[-1]
        for name, (bot, _, _) in bots.items():
            cpu_ms = (own_cpu_ms(bot) - before[name]) / len(waits[name])
            yield Row(name, statistics.median(waits[name]), cpu_ms, max(waits[name]))


async def streams(rng: random.Random) -> Rows:
    async with running(configured({"chat": {"enable_llm_stream": True}})) as (bot, gateway, model):
        for deltas in (20, 2000):

            async def stream(request: Json, deltas: int = deltas) -> web.StreamResponse:
                # Reasoning is not posted, so the answer stays one message however many deltas there are.
                pieces = [{"reasoning_content": "想"}] * (deltas // 2) + [{"content": "字"}] * (deltas // 2)
                pieces.append({"content": model.open_marks(request)[-1]})
                chunks: list[Json] = [{"choices": [{"index": 0, "delta": piece}]} for piece in pieces]
                chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
                events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
                return web.Response(text=events + "data: [DONE]\n\n", content_type="text/event-stream")

            model.script = stream
            yield await measure(f"stream of {deltas} deltas", bot, model, 200, turns(gateway, rng, 40000 + deltas * 10))


@contextlib.contextmanager
def over_tls(plain_launch: Callable[[Path, Model], Bot]) -> Iterator[Callable[[Path, Model], Bot]]:
    with tempfile.TemporaryDirectory() as folder:
        pem, key = f"{folder}/cert.pem", f"{folder}/key.pem"
        extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench", *extensions]
        subprocess.run([*command, "-out", pem, "-keyout", key], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem, key)

        def launch(home: Path, model: Model) -> Bot:
            model.tls, model.url = context, model.url.replace("http:", "https:")
            bot = plain_launch(home, model)
            bot.env["SSL_CERT_FILE"] = pem
            return bot

        yield launch


async def tls(rng: random.Random) -> Rows:
    with over_tls(liao) as launch:
        async with running(launch) as (bot, gateway, model):
            yield await measure("turn over TLS", bot, model, 500, turns(gateway, rng))


async def tool_loops(rng: random.Random) -> Rows:
    async with running(liao) as (bot, gateway, model):
        for rounds in (1, 10):

            async def look_things_up(request: Json, rounds: int = rounds) -> Json:
                roles = [message["role"] for message in request["messages"]]
                done = roles[len(roles) - roles[::-1].index("user") :].count("tool")
                lookup = call(("recall", {"query": f"{sentence(rng)[:2]} {done}"}))
                return lookup if done < rounds else await model.answer_marks(request)

            model.script = look_things_up
            act = turns(gateway, rng, 40000 + rounds * 100)
            yield await measure(f"turn with {rounds} × recall", bot, model, 100, act)


async def cold_chats(rng: random.Random) -> Rows:
    async with running(liao) as (bot, gateway, model):
        for length, first in ((5, 41000), (200, 42000)):
            for n in range(10 * length):
                await gateway.ask(sentence(rng), 20001, first + n % 10)
            await settled(bot)
            bot.kill()
            bot.start()
            await gateway.connect(bot.url)
            await gateway.ask("在吗", 20001, 30000)

            def wake(n: int, first: int = first) -> Awaitable[object]:
                return gateway.ask(sentence(rng), 20001, first + n)

            row = await measure(f"waking a cold chat of {length} turns", bot, model, 10, wake)
            # Ten turns are below the resolution of the CPU counter.
            yield Row(row.name, row.wall_ms)


async def compaction(rng: random.Random) -> Rows:
    for ceiling in (3000, 60_000):
        async with running(configured({"plugins": {"compaction": {"compact_at": ceiling}}})) as (bot, gateway, model):
            name = f"long chat that compacts at {ceiling} tokens"
            yield await measure(name, bot, model, 400, lambda _: gateway.ask(sentence(rng) * 20, 20001, 43000))


def noise_png(side: int, rng: random.Random) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = zlib.compress(b"".join(b"\0" + rng.randbytes(side * 3) for _ in range(side)), 1)
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


async def pictures(rng: random.Random) -> Rows:
    files = {f"{side}-{n}": noise_png(side, rng) for side in (100, 1800) for n in range(10)}

    async def serve(request: web.Request) -> web.Response:
        return web.Response(body=files[request.match_info["name"]])

    app, port = web.Application(), free_port()
    app.router.add_get("/{name}", serve)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()

    def launch(home: Path, model: Model) -> Bot:
        models = [{"name": "actor", "inputs": ["text", "image"]}, {"name": "judge"}, {"name": "helper"}]
        providers = [{"name": "rig", "protocol": "openai-completions", "base_url": model.url, "models": models}]
        settings = {
            "providers": providers,
            "chat": {"native_multimodal": True},
            "fetch": {"allow_hosts": ["127.0.0.1"]},
        }
        return liao(home, model, settings)

    async with running(launch) as (bot, gateway, model):
        for side in (100, 1800):

            async def show(n: int, side: int = side) -> None:
                event = gateway.message("", 20001, 44000 + side + n)
                event["message"] = [{"type": "image", "data": {"url": f"http://127.0.0.1:{port}/{side}-{n}"}}]
                await gateway.push(event)
                await gateway.ask("这是什么", 20001, 44000 + side + n)
                assert b"data:image" in model.bodies[-1]

            yield await measure(f"turn with a {len(files[f'{side}-0']) // 1000} kB picture", bot, model, 10, show)
    await runner.cleanup()


@contextlib.contextmanager
def postgres_server() -> Iterator[str]:
    programs = Path(shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).parent
    # PostgreSQL refuses to run as root. Someone whom `bench/run` only made look like root can look like nobody too.
    is_mapped = Path("/proc/self/uid_map").read_text().split()[2] == "1"
    disguise = ["unshare", "--map-user=65534", "--map-group=65534"] if is_mapped else []
    user, port = "nobody" if os.geteuid() == 0 and not is_mapped else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)

        def run(program: str, *args: str) -> None:
            command = [*disguise, str(programs / program), "-D", f"{folder}/data", *args]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "liao", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-o", f"-p {port} -k {folder}", "-l", f"{folder}/log", "start")
        try:
            yield f"postgres://liao@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


async def postgres(rng: random.Random) -> Rows:
    with postgres_server() as url:
        async with running(configured({"store": {"url": url}})) as (bot, gateway, model):
            yield await measure("turn on PostgreSQL", bot, model, 500, turns(gateway, rng))


async def api_and_commands(rng: random.Random) -> Rows:
    port = free_port()
    chat = f"/chats/{BOT}/group-45000"
    async with (
        running(configured({"web": {"listen": f"127.0.0.1:{port}"}})) as (bot, gateway, model),
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}, raise_for_status=True) as http,
    ):
        for stored, more in ((100, 100), (100_000, 99_900)):
            for n in range(more):
                await gateway.push(gateway.message(sentence(rng), 20001 + n % 50, 45000))
                if n % 1000 == 999:
                    await asyncio.sleep(0.05)
            await gateway.ask("在吗", 20001, 45000)
            for name, path in (
                ("chats", "/chats"),
                ("messages", f"{chat}/messages"),
                ("search", f"{chat}/messages?q=显卡"),
            ):

                async def get(_: int, path: str = path) -> None:
                    async with http.get(f"http://127.0.0.1:{port}/api/v1{path}") as response:
                        await response.read()

                yield await measure(f"API {name}, {stored} messages", bot, model, 200, get)
            with tempfile.TemporaryDirectory() as folder:
                for row in await commands(bot, folder):
                    yield Row(f"liao {row.name}, {stored} messages", row.wall_ms)


async def commands(bot: Bot, folder: str) -> list[Row]:
    rows, archive = [], f"{folder}/backup.tar"
    lines = (["check"], ["doctor"], ["chat"], ["plugin", "list"], ["export", "group-45000"], ["backup", archive])
    for home, line in [*((str(bot.home), line) for line in lines), (f"{folder}/new", ["restore", archive])]:
        began = time.perf_counter()
        pipe = subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            bot.command[0], "--home", home, *line, stdin=pipe, stdout=pipe, stderr=pipe
        )
        output = await process.communicate("在吗\n".encode())
        # The fake model calls no tools, which `doctor` may hold against it.
        assert process.returncode == 0 or line == ["doctor"], output
        rows.append(Row(line[0], (time.perf_counter() - began) * 1e3))
    return rows


async def report(seed: int) -> None:
    print(f"{'':48}{'wait, ms':>10}{'worst':>10}{'CPU, ms':>10}{'wait ÷ plain turn':>19}")
    base = None
    turn_kinds = (plain, external_hook, streams, tls, tool_loops, cold_chats, compaction, pictures, postgres)
    for scenario in (*turn_kinds, api_and_commands):
        async for row in scenario(random.Random(seed)):
            base = base or row.wall_ms
            worst, cpu = ("" if ms is None else f"{ms:.2f}" for ms in (row.worst_ms, row.cpu_ms))
            print(f"{row.name:48}{row.wall_ms:10.2f}{worst:>10}{cpu:>10}{row.wall_ms / base:19.1f}", flush=True)
