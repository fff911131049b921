"""Serves the report and the stored speech and pictures, and nothing else of data_dir."""

import mimetypes
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from emo_assets.listen.loopback import HOST, LoopbackHandler


def file_server(data_dir: Path, port: int) -> ThreadingHTTPServer:
    report, *media = (
        (data_dir / name).resolve() for name in ("report", "store/blobs", "artifacts")
    )

    class Handler(LoopbackHandler):
        def do_GET(self) -> None:
            wanted = unquote(urlsplit(self.path).path).replace("\0", "").lstrip("/")
            path = (data_dir / wanted).resolve()
            is_media = any(map(path.is_relative_to, media)) and path.suffix in (".wav", ".png")
            if (is_media or path.is_relative_to(report)) and path.is_file():
                kind = mimetypes.guess_type(path)[0] or "text/plain"
                self.send(path.read_bytes(), f"{kind}; charset=utf-8" if "text" in kind else kind)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    return ThreadingHTTPServer((HOST, port), Handler)
