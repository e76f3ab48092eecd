"""Lists the functions that a bot runs on an ordinary day, so that the linker can put them side by side."""

from __future__ import annotations

import asyncio
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from bots import Bot
from features import configured, over_tls
from gateway import Gateway
from harness import running, sentence, settled
from model import Model, call
from world import Json

CRATE = Path(__file__).parent.parent / "crates/liao"
WITH_WAITS: Json = {
    "chat": {"debounce_ms": None, "typing": None},
    "chats": {"group-30001": {"mode": "companion"}},
    "limits": {"enable": None},
}
COMPACTING: Json = {"plugins": {"compaction": {"compact_at": 5000}}}


async def restart(bot: Bot, gateway: Gateway) -> None:
    await gateway.ask("在吗", 20001, 30000)
    await stop(bot)
    bot.start()
    await gateway.connect(bot.url)


async def stop(bot: Bot) -> None:
    """Callgrind writes nothing of a process that is killed."""
    await settled(bot)
    bot.process.terminate()
    await asyncio.to_thread(bot.process.wait)


async def with_waits(gateway: Gateway, model: Model, rng: random.Random) -> None:
    """Both modes and a private chat, with debounce, typing and limits."""
    await gateway.ask("小聊，明天天气怎么样？", 20001)
    for group in (30000, 30001):
        await gateway.ask(sentence(rng), 20001, group)
        for n in range(12):
            await gateway.push(gateway.message(sentence(rng), 20001 + n % 3, group))
    await (await gateway.question("有人知道这个怎么办吗？", 20004, 30001, mention=False))

    async def recall_first(request: Json) -> Json:
        asked = request["model"] == "actor" and request["messages"][-1]["role"] == "user"
        return call(("recall", {"query": "显卡"})) if asked else await model.answer_marks(request)

    model.script = recall_first
    await gateway.ask(sentence(rng), 20002, 30000)


async def in_bulk(gateway: Gateway, _: Model, rng: random.Random) -> None:
    """Many chats at once, and one that grows until it is compacted and indexed."""
    await asyncio.gather(*(gateway.ask(sentence(rng), 20001, 32000 + n) for n in range(70)))
    for n in range(130):
        await gateway.ask(sentence(rng), 20001 + n % 7, 33000)
        for _line in range(n // 10):
            await gateway.push(gateway.message(sentence(rng), 20001 + n % 5, 34000))


async def plain_turns(bot: Bot, gateway: Gateway, model: Model, rng: random.Random) -> None:
    """Has callgrind write a second dump that holds only turns in chats that are awake."""
    model.script = model.answer_marks
    for _dump in range(2):
        for n in range(5):
            await gateway.ask(sentence(rng), 20010 + n, 35000 + n)
        dump = ["callgrind_control", "--dump", str(bot.process.pid)]
        await asyncio.to_thread(subprocess.run, dump, capture_output=True, check=True)


def write_functions(name: str, traces: Iterable[Path]) -> None:
    parts = re.split(r"^ob=", "".join(trace.read_text() for trace in traces), flags=re.M)
    own_parts = [part for part in parts if ".so" not in part.partition("\n")[0]]
    symbols = sorted(set(re.findall(r"^fn=([A-Za-z_][\w.$]*)$", "".join(own_parts), flags=re.M)))
    assert symbols, "the binary has no symbols"
    (CRATE / name).write_text("".join(f"{symbol}\n" for symbol in symbols))
    print(f"{len(symbols)} functions are in {CRATE / name}")


async def write_lists(seed: int) -> None:
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder, over_tls(configured(WITH_WAITS)) as launch_over_tls:
        callgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]

        def traced(launch: Callable[[Path, Model], Bot]) -> Callable[[Path, Model], Bot]:
            def launch_traced(home: Path, model: Model) -> Bot:
                bot = launch(home, model)
                bot.command = [*callgrind, f"--callgrind-out-file={folder}/%p", *bot.command]
                return bot

            return launch_traced

        for launch, talk in ((launch_over_tls, with_waits), (configured(COMPACTING), in_bulk)):
            async with running(traced(launch)) as (bot, gateway, model):
                await restart(bot, gateway)
                await plain_turns(bot, gateway, model, rng)
                await talk(gateway, model, rng)
                await stop(bot)
        write_functions("hot_functions.txt", Path(folder).iterdir())
        write_functions("turn_functions.txt", Path(folder).glob("*.2"))
