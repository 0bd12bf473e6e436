"""Read exact ranges of a file on the hub.

The hub allows 3,000 requests in five minutes. It answers one with a link to its storage, where there is no quota, so a
file is asked for once, and again only when that link expires.
"""

import io
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlparse

from httpx2 import TransportError
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff

EXPIRED = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.GONE)
ATTEMPTS = 3  # in a row that bring nothing
SECONDS_OF_SILENCE = 60


class RemoteFile(io.RawIOBase):
    """A seekable file, as zipfile needs. A read outside the range that it holds costs a request."""

    def __init__(self, repository: str, path: str) -> None:
        self.repository, self.path = repository, path
        self.commit: str | None = None
        self.position, self.held_from, self.held = 0, 0, b""
        self._resolve()

    def _resolve(self) -> None:
        url = hf_hub_url(self.repository, self.path, repo_type="dataset", revision=self.commit)
        # With the client's own Accept header, the hub describes the file and gives no link.
        found = get_hf_file_metadata(url, headers={"Accept": "*/*"}, retry_on_errors=True)
        self.link, self.size, self.etag, self.commit = found.location, found.size or 0, found.etag, found.commit_hash
        is_hub = urlparse(self.link).netloc == urlparse(url).netloc
        self.headers = build_hf_headers(token=None if is_hub else False)  # The user's token stays with the hub.

    def stream(self, start: int, stop: int) -> Iterator[bytes]:
        failures = 0
        while start < stop:
            failures += 1
            try:
                for chunk in self._request(start, stop, may_renew=failures < ATTEMPTS):
                    start, failures = start + len(chunk), 0
                    yield chunk
            except TransportError:
                if failures >= ATTEMPTS:
                    raise
            if failures >= ATTEMPTS:
                raise ConnectionError(f"the server sends nothing of {self.path}")

    def _request(self, start: int, stop: int, may_renew: bool) -> Iterator[bytes]:
        headers = self.headers | {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        with http_stream_backoff(
            "GET", self.link, headers=headers, timeout=SECONDS_OF_SILENCE, follow_redirects=True
        ) as response:
            if response.status_code in EXPIRED and may_renew:
                self._resolve()
                return
            hf_raise_for_status(response)
            if response.status_code != HTTPStatus.PARTIAL_CONTENT and (start, stop) != (0, self.size):
                raise ConnectionError(f"the server does not send parts of {self.path}")
            yield from response.iter_bytes()

    def hold(self, start: int, stop: int) -> None:
        """Fetch in one request what several reads are about to ask for."""
        self.held, self.held_from = b"".join(self.stream(start, stop)), start

    def read(self, size: int = -1) -> bytes:
        start = self.position
        stop = self.size if size < 0 else min(start + size, self.size)
        if not self.held_from <= start <= stop <= self.held_from + len(self.held):
            self.hold(start, stop)
        self.position = max(start, stop)
        return self.held[start - self.held_from : stop - self.held_from]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence])
        return self.position

    def seekable(self) -> bool:
        return True
