"""A scripted model on loopback, in the wire formats of Anthropic, OpenAI (two) and Gemini.

Each request that offers the shell tool gets the script's next call, and at the end a text. Side requests,
such as for a title, only get the text.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    name: str
    args: object  # dict, or str for a Responses "custom" tool
    extra: dict = field(default_factory=dict)  # merged into the Responses item
    n: int = 0


def anthropic(body, calls, text, n):
    blocks = [
        {"type": "tool_use", "id": f"toolu_mock{c.n:02}", "name": c.name, "input": c.args} for c in calls
    ] or [{"type": "text", "text": text}]
    stop = "tool_use" if calls else "end_turn"
    message = {
        "id": f"msg_mock{n:02}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }
    if not body.get("stream"):
        return message
    events = [{"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}]
    for i, block in enumerate(blocks):
        if calls:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": text}
        events += [
            {"type": "content_block_start", "index": i, "content_block": start},
            {"type": "content_block_delta", "index": i, "delta": delta},
            {"type": "content_block_stop", "index": i},
        ]
    return [
        *events,
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": {"output_tokens": 5},
        },
        {"type": "message_stop"},
    ]


def responses(body, calls, text, n):
    items = []
    for c in calls:
        item = (
            {"type": "custom_tool_call", "id": f"ctc_mock{c.n:02}", "input": c.args}
            if isinstance(c.args, str)
            else {"type": "function_call", "id": f"fc_mock{c.n:02}", "arguments": json.dumps(c.args)}
        )
        items.append(
            {**item, "call_id": f"call_mock{c.n:02}", "name": c.name, "status": "completed", **c.extra}
        )
    items = items or [
        {
            "type": "message",
            "id": f"msg_mock{n:02}",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }
    ]
    response = {"id": f"resp_mock{n:02}", "object": "response", "model": body.get("model")}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return (
        [{"type": "response.created", "response": response}]
        + [
            {"type": "response.output_item.done", "output_index": i, "item": item}
            for i, item in enumerate(items)
        ]
        + [
            {
                "type": "response.completed",
                "response": {**response, "status": "completed", "output": items, "usage": usage},
            }
        ]
    )


def chat(body, calls, text, n):
    message = {"role": "assistant", "content": None if calls else text}
    if calls:
        message["tool_calls"] = [
            {
                "index": i,
                "id": f"call_mock{c.n:02}",
                "type": "function",
                "function": {"name": c.name, "arguments": json.dumps(c.args)},
            }
            for i, c in enumerate(calls)
        ]
    head = {"id": f"chatcmpl-mock{n:02}", "created": 0, "model": body.get("model")}
    finish = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    if not body.get("stream"):
        return {
            **head,
            "object": "chat.completion",
            "usage": usage,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        }
    head["object"] = "chat.completion.chunk"
    return [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        "[DONE]",
    ]


def gemini(body, calls, text, n):
    parts = [{"functionCall": {"name": c.name, "args": c.args}} for c in calls] or [{"text": text}]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
    }


FORMATS = {"/messages": anthropic, "/responses": responses, "/completions": chat, "enerateContent": gemini}


class MockModel(ThreadingHTTPServer):
    def __init__(self, script, is_turn):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.is_turn = list(script), is_turn
        for number, call in enumerate(self.script, 1):
            call.n = number
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.reply({"error": {"message": "not found"}}, 404)

    do_HEAD = do_GET

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"{}")
        path, model, calls = self.path.split("?")[0], self.server, []
        wire = next((each for end, each in FORMATS.items() if path.endswith(end)), None)
        if not wire:  # token counting
            return self.reply({"input_tokens": 10, "totalTokens": 10})
        if model.is_turn(body):
            calls = model.script[len(model.turns) :][:1]
            model.turns.append(body)
        answer = wire(body, calls, "Done.", len(model.turns))
        return self.reply([answer] if ":streamGenerateContent" in path else answer)

    def reply(self, answer, status=200):
        if isinstance(answer, list):
            kind, data = "text/event-stream", ""
            for event in answer:
                if isinstance(event, dict) and "type" in event:
                    data += f"event: {event['type']}\n"
                data += f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
        else:
            kind, data = "application/json", json.dumps(answer)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data.encode())))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data.encode())
