"""A reverse proxy on loopback that answers some requests itself."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def meddling_proxy(upstream, status_for):
    """Its URL. `status_for(method, path)` gives its own answer, or None to pass the request on."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if status := status_for(self.command, self.path):
                answer = httpx.Response(status, html="<h1>No</h1>", headers={"Retry-After": "0"})
            else:
                answer = http.request(
                    self.command, self.path, content=body, headers=dict(self.headers)
                )
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_PUT = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=upstream, trust_env=False, timeout=60) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
