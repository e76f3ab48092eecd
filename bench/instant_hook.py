"""The least plugin with a hook: JSON-RPC on standard input and output, with no SDK."""

import json
import sys
from typing import Any

RESULTS: dict[str, Any] = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "hook", "version": "1"}},
    "tools/list": {"tools": [{"name": "mood", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [], "structuredContent": {"prompt": {"mood": "sunny"}}},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
