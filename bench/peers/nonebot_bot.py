"""Baseline: the smallest QQ bot on NoneBot2 and the OpenAI SDK. No tools, and nothing is stored."""

import os
from collections import defaultdict

import nonebot
from nonebot.adapters.onebot.v11 import Adapter, GroupMessageEvent
from nonebot.rule import to_me
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionMessageParam

nonebot.init(
    host="127.0.0.1", port=int(os.environ["PORT"]), onebot_access_token=os.environ["TOKEN"], log_level="WARNING"
)
nonebot.get_driver().register_adapter(Adapter)
client = AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key="sk-rig")
histories: dict[int, list[ChatCompletionMessageParam]] = defaultdict(
    lambda: [{"role": "system", "content": os.environ["PERSONA"]}]
)
chat = nonebot.on_message(rule=to_me())


@chat.handle()
async def answer(event: GroupMessageEvent) -> None:
    history = histories[event.group_id]
    history.append({"role": "user", "content": event.get_plaintext()})
    reply = (await client.chat.completions.create(model="actor", messages=history)).choices[0].message.content
    history.append({"role": "assistant", "content": reply})
    await chat.finish(reply)


nonebot.run()
