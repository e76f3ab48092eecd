"""Takes a release archive through set-up, an answer, a kill, a plugin and a backup, under qemu or Wine if need be."""

from __future__ import annotations

import asyncio
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import aiohttp
import psutil
import tomllib
from bots import Bot
from gateway import Gateway
from model import Model
from world import TOKEN, Json, free_port

PATIENCE_S = 60
# Like a launcher such as npx, it leaves a process behind that does not end by itself.
PLUGIN = """
import subprocess, sys
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", "lingering"], stdin=subprocess.DEVNULL)
import instant_hook
"""


async def until(what: str, holds: Callable[[], object]) -> None:
    for _ in range(PATIENCE_S * 10):
        if holds():
            return
        await asyncio.sleep(0.1)
    raise TimeoutError(f"waited in vain until {what}")


class Trial:
    def __init__(self, archive: Path, scratch: Path) -> None:
        shutil.unpack_archive(archive, scratch)
        binary = next(path for path in scratch.glob("liao-*/liao*") if path.suffix in ("", ".exe"))
        self.is_windows = binary.suffix == ".exe"
        arch = "aarch64" if "aarch64" in archive.name else "x86_64"
        self.is_emulated = arch != platform.machine()
        runner = ["wine"] if self.is_windows else [f"qemu-{arch}"] if self.is_emulated else []
        self.liao = [*runner, str(binary)]
        self.home = scratch / "我的 home"
        self.home.mkdir()
        self.port, self.web_port = free_port(), free_port()
        self.bot = Bot([*self.liao, "run", "--home", "."], self.home, f"ws://127.0.0.1:{self.port}/onebot/v11/ws")
        self.model, self.gateway = Model(), Gateway()

    def output(self) -> str:
        return (self.home / "output.log").read_text(errors="replace")

    async def command(self, *args: str, home: str = ".") -> str:
        command = [*self.liao, *args, "--home", home]
        done = await asyncio.to_thread(subprocess.run, command, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done
        return done.stdout

    async def start(self) -> None:
        self.bot.start()
        await self.gateway.connect(self.bot.url)

    async def stop(self) -> None:
        self.bot.process.send_signal(signal.SIGINT)
        assert await asyncio.to_thread(self.bot.process.wait, PATIENCE_S) == 0

    def kill(self) -> None:
        """Only liao itself: what it has started must end without help."""
        self.bot.process.kill()
        self.bot.process.wait()

    async def set_up(self) -> None:
        onebot = f"[onebot]\r\nlisten = '127.0.0.1:{self.port}'\r\ntoken = '{TOKEN}'\r\n"
        web = f"[web]\r\nlisten = '127.0.0.1:{self.web_port}'\r\n"
        (self.home / "liao.toml").write_text(f"[bot]\r\ntime_zone = 'Asia/Tokyo'\r\n{onebot}{web}", "utf-8-sig")
        await self.start()
        await until("the set-up link is printed", lambda: "#login=" in self.output())
        token = tomllib.loads((self.home / "liao.toml").read_text("utf-8-sig"))["web"]["token"]
        connection = {"protocol": "openai-completions", "base_url": self.model.url, "api_key": "sk-key"}
        provider = {"name": "rig", "connection": connection, "models": [{"name": "actor"}]}
        headers = {"Authorization": f"Bearer {token}"}
        async with aiohttp.ClientSession(f"http://127.0.0.1:{self.web_port}", headers=headers) as http:
            assert "<script" in await (await http.get("/")).text()
            saved = await http.post("/api/v1/providers", json=provider)
            assert saved.ok, await saved.text()

    async def answer(self) -> None:
        await self.gateway.ask("在吗", 20001, 30001)
        assert b"Asia/Tokyo" in self.model.bodies[-1]

    async def survive_a_kill(self) -> None:
        asked = asyncio.Event()

        async def hang(_: Json) -> Json:
            asked.set()
            never: asyncio.Future[Json] = asyncio.Future()
            return await never

        self.model.script = hang
        answer = await self.gateway.question("还在吗", 20002, 30001)
        await asyncio.wait_for(asked.wait(), PATIENCE_S)
        self.kill()
        self.model.script = self.model.answer_marks
        await self.start()
        await asyncio.wait_for(answer, PATIENCE_S)
        assert len(self.gateway.sent) == 2

    async def run_a_plugin(self) -> None:
        python = os.environ["WINDOWS_PYTHON"] if self.is_windows else sys.executable
        folder = self.home / "plugins/hook"
        folder.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("instant_hook.py"), folder)
        (folder / "main.py").write_text(PLUGIN)
        manifest = f"name = 'hook'\nversion = '1'\napi_version = '1'\ncommand = ['{python}', 'main.py']\n"
        (folder / "plugin.toml").write_text(f"{manifest}[[hooks]]\nevent = 'before_request'\ntool = 'mood'")

        def lingering() -> list[psutil.Process]:
            processes = psutil.process_iter(["cmdline", "cwd"])
            return [p for p in processes if p.info["cwd"] == str(folder) and "lingering" in (p.info["cmdline"] or [])]

        await until("the plugin is loaded", lambda: "loaded the plugin hook" in self.output())
        await self.gateway.ask("心情如何", 20003, 30001)
        assert b"<mood>sunny</mood>" in self.model.bodies[-1]
        await until("the plugin's child runs", lingering)
        self.kill()
        await until("the plugin's child has ended", lambda: not lingering())
        await self.start()

    async def read_a_file(self) -> None:
        (self.home / "常见问题.html").write_text("<main><p>签收后七天内可以退款。</p></main>")
        await self.command("knowledge", "add", "faq", "常见问题.html")
        assert "七天" in await self.command("knowledge", "search", "faq", "怎么退款")

    async def back_up(self) -> None:
        await self.command("backup", "../liao.tar")
        await self.stop()
        await self.command("restore", "../liao.tar", home="../restored")
        assert "心情如何" in await self.command("export", "group-30001", home="../restored")
        if self.is_windows:
            assert any("stopping" in log.read_text() for log in self.home.glob("logs/liao.*.log"))


async def report(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(archive, Path(scratch))
        await trial.model.start()
        steps = [trial.set_up, trial.answer, trial.survive_a_kill, trial.run_a_plugin, trial.read_a_file, trial.back_up]
        if trial.is_emulated:
            print("skipped  read a file, since qemu cannot start the child that reads")
            steps.remove(trial.read_a_file)
        try:
            for step in steps:
                await step()
                print(f"ok  {step.__name__.replace('_', ' ')}")
        except Exception:
            print(trial.output()[-3000:])
            raise
        finally:
            trial.bot.kill()
            await trial.gateway.close()
            await trial.model.stop()
