"""What both servers share: they answer this machine alone."""

import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

HOST = "127.0.0.1"


class LoopbackHandler(BaseHTTPRequestHandler):
    def parse_request(self) -> bool:
        """A web page can reach loopback under its own host name, so the name is checked too."""
        if not super().parse_request():
            return False
        if urlsplit(f"//{self.headers.get('Host', '')}").hostname not in (HOST, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return False
        return True

    def send(self, body: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        """A browser can seek in a clip only if it may ask for a part of it."""
        part = re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", self.headers.get("Range", ""))
        start, end = (int(part[1]), int(part[2] or len(body)) + 1) if part else (0, 0)
        if piece := body[start:end]:
            self.send_response(HTTPStatus.PARTIAL_CONTENT)
            self.send_header("Content-Range", f"bytes {start}-{start + len(piece) - 1}/{len(body)}")
            body = piece
        else:
            self.send_response(status)
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every request would bury the command's own output."""
