"""Times a bot that answers at once: attached to the gateway, and behind liao. The two take turns."""

from __future__ import annotations

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bots import HERE, Bot, liao
from gateway import PATIENCE_S, Gateway
from harness import running, settled
from model import Model
from world import free_port

WARM_UP = 100
ROUNDS = 2000
PAUSE_S = 0.003  # lets the gateway's reply be dealt with, so that one exchange is timed at a time


async def wait_ms(gateway: Gateway, turn: int) -> float:
    """From the gateway's event to the action that it gets back."""
    await asyncio.sleep(PAUSE_S)
    began = time.perf_counter()
    answer = await gateway.ask("/echo", 20001 + turn % 50, 30001 + turn % 10)
    return (answer.at - began) * 1e3


async def compare(url: str, rounds: int) -> None:
    def in_front(home: Path, model: Model) -> Bot:
        return liao(home, model, {"onebot": {"downstream": [{"url": url}]}, "chat": {"debounce_ms": None}})

    direct = Gateway()
    await direct.connect(url)
    async with running(in_front) as (bot, relayed, model):
        async with asyncio.timeout(PATIENCE_S):
            while not relayed.sent:
                await relayed.push(relayed.message("are you there", 20001, 30001))
                await asyncio.sleep(0.1)
        for turn in range(WARM_UP):
            await wait_ms(direct, turn)
            await wait_ms(relayed, turn)
        cpu = await settled(bot)
        pairs = [(await wait_ms(direct, turn), await wait_ms(relayed, turn)) for turn in range(rounds)]
        cpu_ms = (await settled(bot) - cpu) * 1e3 / rounds
        model_calls = len(model.bodies)
    await direct.close()
    print(f"{'wait, ms':28}{'median':>10}{'95th':>10}")
    for name, waits in (
        ("attached to the gateway", [alone for alone, _ in pairs]),
        ("behind liao", [behind for _, behind in pairs]),
        ("added by liao", [behind - alone for alone, behind in pairs]),
    ):
        print(f"{name:28}{statistics.median(waits):10.2f}{statistics.quantiles(waits, n=20)[-1]:10.2f}")
    print(f"liao's CPU time for each: {cpu_ms:.2f} ms; model calls: {model_calls}")


def report(scale: float) -> None:
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        bot = Bot([sys.executable, str(HERE / "instant_bot.py"), str(port)], Path(home), f"ws://127.0.0.1:{port}/ws")
        bot.start()
        try:
            asyncio.run(compare(bot.url, max(int(ROUNDS * scale), 2)))
        finally:
            bot.kill()
