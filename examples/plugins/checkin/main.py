"""/checkin counts each person's days, and answers with an @, a line and a card."""

from base64 import b64encode
from io import BytesIO
from typing import Any

from mcp.server import MCPServer
from PIL import Image, ImageDraw

server = MCPServer("checkin", log_level="WARNING")


@server.tool()
def checkin(message: dict[str, Any], now: str, state: dict[str, Any] | None) -> dict[str, Any]:
    person = message["sender"]["id"]
    today = now[:10]
    if state and state["last"] == today:
        return {"send": [{"at": person, "text": "You have checked in today already."}]}
    days = state["days"] + 1 if state else 1
    card = Image.new("RGB", (480, 200), "gold")
    ImageDraw.Draw(card).text((240, 100), f"Day {days}", fill="black", anchor="mm", font_size=72)
    png = BytesIO()
    card.save(png, "PNG")
    reply = {"at": person, "text": f"That makes day {days}!", "image": b64encode(png.getvalue()).decode()}
    return {"send": [reply], "state": {"days": days, "last": today}}


server.run()
