"""A bot on Tencent's qqbot-agent-sdk. It repeats what it hears, and answers `upload` with a file."""

import asyncio
import sys
import tempfile
from typing import Any

import httpx
from qqbot_agent_sdk.api_client import QQApiClient
from qqbot_agent_sdk.dto import MediaInfo, MessageToCreate, QQMessageType
from qqbot_agent_sdk.event_parser import EventParser
from qqbot_agent_sdk.media_loader import MediaUploader
from qqbot_agent_sdk.websocket import QQWebSocket, WSCallbacks


async def main() -> None:
    http = httpx.AsyncClient()
    api = QQApiClient(sys.argv[1], sys.argv[2])
    api.setup(http)
    session: list[Any] = [None, None]

    async def hear(kind: str, data: dict[str, Any]) -> None:
        event = EventParser.parse(kind, data)
        if event.content != "upload":
            text = f"{event.user_id} said {event.content}"
            await api.send_text(event.chat_scope, event.chat_id, text, reply_to=event.message_id)
            return
        with tempfile.NamedTemporaryFile() as file:
            file.write(bytes(3_000_000))
            file.flush()
            file_info = await MediaUploader(api, http).upload(event.chat_scope, event.chat_id, file.name, 4)
        media = MessageToCreate(msg_type=QQMessageType.RICH_MEDIA, msg_id=event.message_id, media=MediaInfo(file_info))
        await api.post_c2c_message(event.chat_id, media)

    def set_session(name: str | None, sequence: int | None) -> None:
        session[:] = name, sequence

    callbacks = WSCallbacks(
        on_message_event=hear,
        on_connected=lambda: print("connected"),
        on_disconnected=lambda: None,
        on_fatal_error=print,
        get_token=api.ensure_token_sync,
        get_session=lambda: tuple(session),
        set_session=set_session,
        set_heartbeat_interval=lambda _: None,
        clear_token=api.clear_token,
        fail_pending=lambda _: None,
        get_gateway_url=api.get_gateway_url_sync,
    )
    QQWebSocket(callbacks).start(await api.get_gateway_url(), asyncio.get_running_loop())
    await asyncio.Event().wait()


asyncio.run(main())
