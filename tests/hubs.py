"""A loopback hub with the real one's quota, and its redirects to storage links that expire."""

import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlparse

COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"{}", headers=None, cut_at=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut_at] if self.command == "GET" else b"")

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Hub(Handler):
    def do_GET(self):
        path, state = unquote(urlparse(self.path).path), self.server.state
        if match := re.fullmatch(r"/datasets/issai/\w+/resolve/\w+/(.+)", path):
            self.resolve(match[1], state)
        elif match := re.fullmatch(r"/api/datasets/issai/\w+/tree/\w+/?(.*)", path):
            entries = {entry["path"]: entry for name in state.files for entry in self.entries(name)}
            found = [entry for name, entry in entries.items() if name.rpartition("/")[0] == match[1]]
            self.answer(
                200 if found else 404, json.dumps(found).encode(), {} if found else {"X-Error-Code": "EntryNotFound"}
            )
        else:
            self.answer(200, json.dumps({"id": "issai/dataset", "sha": COMMIT}).encode())

    def entries(self, name):
        yield {"type": "file", "path": name, "size": len(self.server.state.files[name]), "oid": COMMIT}
        if "/" in name:
            yield {"type": "directory", "path": name.rpartition("/")[0], "oid": COMMIT}

    def resolve(self, name, state):
        if state.quota == 0:  # The next window opens at once, so that a test need not wait five minutes.
            state.refused, state.quota = state.refused + 1, 3000
            return self.answer(429, headers={"RateLimit": '"resolvers";r=0;t=0'})
        state.quota -= 1
        state.resolved.append(name)
        state.uses.append(0)
        headers = {
            "Location": f"{state.storage}/{name}?link={len(state.uses) - 1}",
            "X-Linked-Etag": f'"{hashlib.sha256(state.files[name]).hexdigest()}"',
            "X-Linked-Size": len(state.files[name]),
            "X-Repo-Commit": COMMIT,
        }
        return self.answer(302, b"", headers)


class Storage(Handler):
    def do_GET(self):
        address, state = urlparse(self.path), self.server.state
        link = int(parse_qs(address.query)["link"][0])
        state.tokens.add(self.headers.get("Authorization"))
        state.uses[link] += 1
        if state.uses[link] > state.link_life or state.sent >= state.allowance:
            return self.answer(403)
        start, stop = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        body = state.files[unquote(address.path[1:])][start : stop + 1]
        length = min(len(body), state.allowance - state.sent)
        state.sent += length
        return self.answer(206, body, cut_at=length)


@contextmanager
def loopback_hub():
    """Its state: `files` to serve, the bytes that it will send before it fails, and how often a link works."""
    state = SimpleNamespace(files={}, allowance=10**12, link_life=10**6, quota=3000)
    vars(state).update(sent=0, refused=0, resolved=[], uses=[], tokens=set())
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub, ThreadingHTTPServer(("127.0.0.1", 0), Storage) as storage:
        state.address, state.storage = f"http://127.0.0.1:{hub.server_port}", f"http://localhost:{storage.server_port}"
        for server in (hub, storage):
            server.state = state
            Thread(target=server.serve_forever, daemon=True).start()
        yield state
        hub.shutdown()
        storage.shutdown()
