"""Indexes a large knowledge base while another chat talks, searches it, and changes one of its files."""

from __future__ import annotations

import asyncio
import itertools
import random
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import aiohttp
import psutil
from bots import Bot, liao
from features import postgres_server, wait_ms
from harness import running, settled
from model import Model
from world import TOKEN, Json, free_port

FILE_BYTES = 100_000
QUESTIONS = 200


def sentences(rng: random.Random, sample: Path | None) -> Callable[[], str]:
    """Those of a text file in any order, or else made-up Chinese whose characters and words follow Zipf's law."""
    if sample:
        real = re.findall(r"[^。.\n]{12,}[。.]", sample.read_text())
        return lambda: rng.choice(real)
    by_rank = list(itertools.accumulate(1 / (rank + 5) for rank in range(60_000)))
    characters = [chr(0x4E00 + n) for n in rng.sample(range(20_000), 4000)]
    words = ["".join(rng.choices(characters, cum_weights=by_rank[:4000], k=rng.randint(1, 3))) for _ in by_rank]
    return lambda: "".join(rng.choices(words, cum_weights=by_rank, k=rng.randint(6, 16))) + "。"


def document(sentence: Callable[[], str]) -> bytes:
    text = bytearray()
    while len(text) < FILE_BYTES:
        text += f"## {sentence()[:8]}\n\n{''.join(sentence() for _ in range(30))}\n\n".encode()
    return bytes(text)


async def measure(store: Json, megabytes: float, sentence: Callable[[], str]) -> dict[str, float]:
    port = free_port()

    def launch(home: Path, model: Model) -> Bot:
        settings = {"web": {"listen": f"127.0.0.1:{port}"}, "chats": {"group-45000": {"knowledge": ["big"]}}}
        return liao(home, model, settings | store)

    api = f"http://127.0.0.1:{port}/api/v1/plugins/knowledge/bases/big"
    async with (
        running(launch) as (bot, gateway, model),
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http,
    ):
        groups = itertools.count(50_000)

        async def other_chat() -> float:
            await asyncio.sleep(0.02)
            return await wait_ms(model, gateway.ask("在吗", 20001, next(groups)))

        async def search(question: str) -> str:
            async with http.post(f"{api}/search", json={"question": question}) as response:
                return await response.text()

        (draft := bot.home / "draft" / "big").mkdir(parents=True)
        for n in range(int(megabytes * 1e6 / FILE_BYTES)):
            (draft / f"{n}.md").write_bytes(document(sentence))
            await asyncio.sleep(0)
        (draft / "last.md").write_text("lighthouse")
        quiet = [await other_chat() for _ in range(100)]

        began = time.perf_counter()
        draft.parent.rename(bot.home / "knowledge")
        busy = []
        while "lighthouse" not in await search("lighthouse"):
            busy += [await other_chat() for _ in range(20)]
        out = {"indexing, s": time.perf_counter() - began}
        await settled(bot)
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{bot.process.pid}/status").read_text())
        out["peak memory, MB"] = int(peak[0]) * 1024 / 1e6
        for name, waits in (("before", quiet), ("meanwhile", busy)):
            out[f"another chat {name}: median, ms"] = statistics.median(waits)
            out[f"another chat {name}: 95%, ms"] = statistics.quantiles(waits, n=20)[-1]
            out[f"another chat {name}: worst, ms"] = max(waits)

        questions = [sentence() for _ in range(QUESTIONS)]
        waits = [await wait_ms(model, search(text[:20] if text.endswith("。") else text[:70])) for text in questions]
        out["search by HTTP: median, ms"] = statistics.median(waits)
        out["search by HTTP: 95%, ms"] = statistics.quantiles(waits, n=20)[-1]

        cpu = await settled(bot)
        await asyncio.sleep(10)
        out["idle, % of a core"] = (bot.cpu_s() - cpu) * 10
        cpu = bot.cpu_s()
        read = psutil.Process(bot.process.pid).io_counters().read_chars
        began = time.perf_counter()
        (bot.home / "knowledge/big/1.md").write_bytes(document(sentence) + b"windmill")
        while "windmill" not in await search("windmill"):
            await asyncio.sleep(0.05)
        out["one file changed: found after, s"] = time.perf_counter() - began
        out["one file changed: CPU, s"] = await settled(bot) - cpu
        out["one file changed: all reads, MB"] = (psutil.Process(bot.process.pid).io_counters().read_chars - read) / 1e6
        return out


def report(seed: int, scale: float, sample: Path | None) -> None:
    sentence = sentences(random.Random(seed), sample)
    on_sqlite = asyncio.run(measure({}, 100 * scale, sentence))
    with postgres_server() as url:
        on_postgres = asyncio.run(measure({"store": {"url": url}}, 100 * scale, sentence))
    print(f"{'':40}{'SQLite':>12}{'PostgreSQL':>12}")
    for row, value in on_sqlite.items():
        print(f"{row:40}{value:12.2f}{on_postgres[row]:12.2f}")
