"""`fetch` with the real huggingface_hub client, against a loopback server that holds archives in the real layout."""

import hashlib
import io
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlparse

import pandas as pd
import pytest
import trees
from helpers import zipped

COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlparse(self.path).path), self.server.files
        if match := re.fullmatch(r"/datasets/issai/\w+/resolve/\w+/(.+)", path):
            self.send_file(files[match[1]])
        elif match := re.fullmatch(r"/api/datasets/issai/\w+/tree/\w+/?(.*)", path):
            entries = {entry["path"]: entry for name in files for entry in self.entries(name)}
            found = [entry for name, entry in entries.items() if name.rpartition("/")[0] == match[1]]
            self.answer(
                200 if found else 404, json.dumps(found).encode(), {} if found else {"X-Error-Code": "EntryNotFound"}
            )
        else:
            self.answer(200, json.dumps({"id": "issai/dataset", "sha": COMMIT}).encode())

    do_HEAD = do_GET

    def entries(self, name):
        yield {"type": "file", "path": name, "size": len(self.server.files[name]), "oid": COMMIT}
        if "/" in name:
            yield {"type": "directory", "path": name.rpartition("/")[0], "oid": COMMIT}

    def send_file(self, content):
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": COMMIT}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            content = content[int(span[1]) : int(span[2] or len(content)) + 1]
        if self.command == "GET":
            if self.server.sent > self.server.allowance:
                return self.answer(403, b"{}")
            self.server.sent += len(content)
        return self.answer(206 if span else 200, content, headers)

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sent, server.allowance = 0, float("inf")
        server.environment = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hf")}
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_speakingfaces_is_sampled_by_range_requests_and_resumes(shared, study, hub):
    hub.files = {
        "metadata/subjects.csv": (shared / "speakingfaces/subjects.csv").read_bytes(),
        "image_only/sub_1_io.zip": zipped(trees.speaking_faces_subject(1, frames=20)),
        "image_only/sub_2_io.zip": b"",
        "image_audio/sub_2_ia.zip": zipped(trees.speaking_faces_subject(2, session=2, frames=20)),
    }
    command = ("faceparity", "fetch", "speakingfaces", "--frames", 4, "--size", 24)
    offer = study.run("sh", "-c", 'echo n | "$@"', "sh", *command, status=1, **hub.environment)
    assert "CC BY 4.0" in offer and "GB" in offer and hub.sent == 0

    hub.allowance = 3_000_000
    assert "resume" in study.run(*command, "--yes", status=2, **hub.environment)
    early = {path: path.stat().st_mtime_ns for path in (study / ".cache/downloads").rglob("*.png")}
    assert 0 < len(early) < 16 and not (study / "data").exists()

    hub.allowance = float("inf")
    assert "Empty archives: sub_2_io.zip" in study.run(*command, "--yes", **hub.environment)
    assert all(path.stat().st_mtime_ns == time for path, time in early.items())
    assert hub.sent < sum(map(len, hub.files.values())) / 5
    manifest = pd.read_csv(study / "data/manifest.csv")
    assert manifest.groupby(["subject", "modality", "trial", "pose"]).size().tolist() == [1] * 16
    assert "Prepared 32 images" in study.run("faceparity", "prepare")


def test_sftl54_comes_with_its_labels(shared, study, hub):
    workbook = io.BytesIO()
    pd.read_csv(shared / "speakingfaces/subjects.csv").to_excel(workbook, index=False)
    hub.files = {"sftl.zip": zipped(trees.sf_tl54("hub") | {"sftl/metadata.xlsx": workbook.getvalue()})}
    output = study.run("faceparity", "fetch", "sftl54", "--yes", **hub.environment)
    assert "MIT" in output and "Took 36 images of 3 subjects" in output
    assert pd.read_csv(study / "data/subjects.csv").iloc[1][["age", "gender"]].tolist() == [37, "male"]
