"""Times the model-written answers of `formulas.txt`, whose formulas and tables are drawn."""

from __future__ import annotations

import asyncio
import base64
import statistics
import time
from pathlib import Path

from bots import liao
from harness import running, settled
from model import say
from world import Json

ANSWERS = (Path(__file__).parent / "formulas.txt").read_text().split("\n=====\n")


async def report(keep_in: Path | None) -> None:
    """From the question to the answer's arrival, with a model that takes no time."""
    one_message = {"chat": {"split": {"enable": False}}}
    async with running(lambda home, model: liao(home, model, one_message)) as (bot, gateway, model):
        answer = ""

        async def script(request: Json) -> Json:
            marks = model.open_marks(request)
            model.answered.update(marks)
            return say(f"{answer}\n\n{''.join(marks)}")

        model.script = script
        await settled(bot)
        times = []
        for number, answer in enumerate(ANSWERS, 1):
            began = time.perf_counter()
            sent = await gateway.ask("怎么算", 20000 + number)
            times.append((time.perf_counter() - began) * 1000)
            pictures = [part["data"]["file"] for part in sent.params["message"] if part["type"] == "image"]
            assert pictures, f"nothing was drawn of {answer}"
            if keep_in:
                (keep_in / f"{number:02}.txt").write_text("".join(map(shown, sent.params["message"])))
                for place, picture in enumerate(pictures, 1):
                    png = base64.b64decode(picture.removeprefix("base64://"))
                    (keep_in / f"{number:02}-{place}.png").write_bytes(png)
        print(f"{len(times)} answers: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def shown(part: Json) -> str:
    return str(part["data"].get("text", f"[{part['type']}]"))


def main(keep_in: Path | None) -> None:
    if keep_in:
        keep_in.mkdir(parents=True, exist_ok=True)
    asyncio.run(report(keep_in))
