"""Servers that answer this machine alone."""

import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

HOST = "127.0.0.1"
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class LoopbackServer(uvicorn.Server):
    """It has its port once it is made, and raises `OSError` if that is taken."""

    def __init__(self, routes: Sequence[Route], port: int) -> None:
        # A web page can reach loopback under its own host name, so the name is checked too.
        app = TrustedHostMiddleware(Starlette(routes=routes), [HOST, "localhost"])
        super().__init__(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2))
        self._socket = socket.create_server((HOST, port))
        self.port = self._socket.getsockname()[1]

    def serve_forever(self) -> None:
        self.run([self._socket])


def file_server(data_dir: Path, port: int) -> LoopbackServer:
    """For the report, and the stored speech and pictures. It gives nothing else of `data_dir`."""
    report = (data_dir / "report").resolve()
    media = [(data_dir / name).resolve() for name in ("store/blobs", "artifacts")]

    def send(request: Request) -> FileResponse:
        path = (data_dir / request.path_params["name"].replace("\0", "")).resolve()
        is_media = any(map(path.is_relative_to, media)) and path.suffix in (".wav", ".png")
        if not (is_media or path.is_relative_to(report)) or not path.is_file():
            raise HTTPException(404)
        return FileResponse(path, headers=HEADERS)

    return LoopbackServer([Route("/{name:path}", send)], port)
