"""/guess thinks of a number, and takes the player's guesses until one is right."""

import random
from typing import Any

from mcp.server import MCPServer

server = MCPServer("guess", log_level="WARNING")


def ask(text: str, secret: int) -> dict[str, Any]:
    return {"send": [text], "wait": {"regex": "^[0-9]{1,3}$", "data": secret}}


@server.tool()
def guess(args: str, data: int | None = None) -> dict[str, Any]:
    """Called for the command, and then for each guess with the `data` of its wait."""
    if data is None:
        return ask("I am thinking of a number from 1 to 100.", random.randint(1, 100))
    if int(args) == data:
        return {"send": [f"Right, it is {data}!"]}
    return ask("Higher." if int(args) < data else "Lower.", data)


server.run()
