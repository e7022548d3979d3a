"""A loopback stand-in for the OpenAI and Anthropic APIs. It streams, and refuses what they refuse.

Its replies come from the offline rules, worked out from nothing but what arrived on the wire.
"""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from reviewapp_agents.offline import Conversation
from reviewapp_agents.offline.reading import quote_passages
from reviewapp_agents.research import prompts, rules
from reviewapp_agents.workflow.agent import WORKER_PROMPT
from reviewapp_agents.workflow.planner import PLANNER_PROMPT
from reviewapp_agents.workflow.rules import plan, work

KEY = "test-key"
RULES = {
    prompts.COORDINATOR_PROMPT: rules.coordinate,
    prompts.SPECIALIST_PROMPT: quote_passages,
    prompts.CHECKER_PROMPT: rules.check,
    PLANNER_PROMPT: plan,
    WORKER_PROMPT: work,
}


class Invalid(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Invalid(message)


def text_of(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content or [])


def pieces(text):
    return [text[start : start + 40] for start in range(0, len(text), 40)]


def check_tool(name, schema):
    require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"bad tool name {name!r}")
    require(schema.get("type") == "object", f"the schema of {name} is not an object")


def check_pairing(messages):
    waiting, seen = set(), set()
    for message in messages:
        if message.type == "tool":
            require(message.tool_call_id in waiting, "a tool result answers no call in the message before it")
            waiting.remove(message.tool_call_id)
            continue
        require(not waiting, "a tool call has no result after it")
        for call in getattr(message, "tool_calls", []):
            require(call["id"] not in seen, "tool call ids must be unique")
            require(re.fullmatch(r"[\w-]{1,40}", call["id"], re.ASCII), "bad tool call id")
            waiting.add(call["id"])
            seen.add(call["id"])
    require(not waiting, "a tool call has no result after it")


def read_openai(body):
    for tool in body.get("tools", []):
        check_tool(tool["function"]["name"], tool["function"]["parameters"])
    for message in body["messages"]:
        role, content = message["role"], message.get("content")
        require(content is not None or message.get("tool_calls"), "content is null")
        require(message.get("tool_calls") != [], "tool_calls is empty")
        require(re.fullmatch(r"[^\s<|\\/>]+", message.get("name", "-")), "bad message name")
        require(isinstance(content, str | None) or all(part["type"] == "text" for part in content), "bad content part")
        text = text_of(content)
        if role == "assistant":
            calls = [
                {"id": call["id"], "name": call["function"]["name"], "args": json.loads(call["function"]["arguments"])}
                for call in message.get("tool_calls", [])
            ]
            yield AIMessage(text, tool_calls=calls)
        elif role == "tool":  # this API has no error status, so a model goes by the words
            failed = text.startswith(("Refused", "User rejected", "Error"))
            yield ToolMessage(text, tool_call_id=message["tool_call_id"], status="error" if failed else "success")
        else:
            yield HumanMessage(text) if role == "user" else SystemMessage(text)


def read_anthropic(body):
    require(body.get("max_tokens"), "max_tokens is required")
    require(body["messages"][-1]["role"] == "user", "the conversation must end with a user message")
    require(json.dumps(body).count('"cache_control"') <= 4, "at most 4 blocks may have cache_control")
    for tool in body.get("tools", []):
        check_tool(tool["name"], tool["input_schema"])
    system = body.get("system", "")
    require(isinstance(system, str) or all(block["text"].strip() for block in system), "empty system block")
    yield SystemMessage(text_of(system))
    for message in body["messages"]:
        require(message["role"] in ("user", "assistant"), "bad role")
        require(message["content"], "a message is empty")
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        require(all(block["text"].strip() for block in blocks if block["type"] == "text"), "empty text block")
        require(not any({"index", "partial_json"} & set(block) for block in blocks), "extra inputs are not permitted")
        if message["role"] == "assistant":
            uses = [block for block in blocks if block["type"] == "tool_use"]
            calls = [{"id": use["id"], "name": use["name"], "args": use["input"]} for use in uses]
            yield AIMessage(text_of(blocks), tool_calls=calls)
            continue
        for block in blocks:
            if block["type"] == "tool_result":
                status = "error" if block.get("is_error") else "success"
                yield ToolMessage(text_of(block["content"]), tool_call_id=block["tool_use_id"], status=status)
            else:
                yield HumanMessage(block["text"])


def stream_openai(answer, body):
    head = {"id": f"chatcmpl-{uuid4().hex}", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces(answer.text))]
    for index, call in enumerate(answer.tool_calls):
        function = {"name": call["name"], "arguments": ""}
        deltas.append({"tool_calls": [{"index": index, "id": call["id"], "type": "function", "function": function}]})
        for piece in pieces(json.dumps(call["args"])):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    finish = "tool_calls" if answer.tool_calls else "stop"
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}})
    return [*(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]


def stream_anthropic(answer, body):
    usage = {"input_tokens": 11, "output_tokens": 7}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
    blocks = []
    if answer.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(answer.text)]))
    for call in answer.tool_calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(json.dumps(call["args"]))]
        blocks.append(({"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}, deltas))
    events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use" if answer.tool_calls else "end_turn", "stop_sequence": None}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


ROUTES = {"/v1/chat/completions": (read_openai, stream_openai), "/v1/messages": (read_anthropic, stream_anthropic)}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionResetError):  # a client that is done may just drop the connection
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "timeout":
            self.rfile.read(1)  # returns when the client gives up
            self.close_connection = True
            return
        if fault and fault != "garbled":
            self.fail(fault, "The provider is having trouble.")
            return
        read, stream = ROUTES[self.path.partition("?")[0]]
        try:
            require(KEY in self.headers.get("Authorization", "") + self.headers.get("x-api-key", ""), "bad API key")
            require(body.get("stream"), "this server only streams")
            messages = list(read(body))
            check_pairing(messages)
        except Invalid as error:
            self.server.refused.append(str(error))
            self.fail(400, str(error))
            return
        conversation = Conversation.of(messages)
        self.server.heard.append(conversation)
        rule = next(rule for prompt, rule in self.server.rules.items() if conversation.system.startswith(prompt))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        events = stream(rule(conversation), body)
        if fault:  # the arguments of each call lose their opening brace
            events = [re.sub(r'"(arguments|partial_json)": "\{', r'"\1": "', event) for event in events]
        for event in [*events, ""]:
            self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode())

    def fail(self, status, message):
        body = json.dumps({"type": "error", "error": {"type": "api_error", "message": message}}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Provider(ThreadingHTTPServer):
    """Put statuses, or "timeout", in `faults`: the next requests meet them in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.faults, self.refused, self.heard, self.rules = [], [], [], dict(RULES)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def environment(self):
        url = f"http://127.0.0.1:{self.server_port}"
        return {
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_BASE": f"{url}/v1",
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_URL": url,
            "NO_PROXY": "127.0.0.1",
        }
