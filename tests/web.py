"""Both ends of HTTP on loopback: an API for HttpClient, and senders for HttpServer."""

import json
import re
import threading
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from service import Service


def configure(project, plugin, source, **pipeline):
    """Makes `plugin` the source of the pipeline `p`."""
    project.configure(**pipeline)
    config = json.loads(project.config_file.read_text())
    config["data_sources"]["s"] = {plugin: source}
    project.config_file.write_text(json.dumps(config))


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: HTTPMessage
    body: str
    #: The client's, which tells its connections apart.
    port: int


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query = dict(parse_qsl(url.query))
        request = Seen(self.command, url.path, query, self.headers, sent, self.client_address[1])
        self.server.requests.append(request)
        reply = self.server.answer(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": str(len(body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = "Content-Length" in reply.headers

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Api(ThreadingHTTPServer):
    """Answers with what `answer` returns: a Reply, text, or a value to write as JSON."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda _: []
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def play(self, *replies):
        """Gives these in turn, and the last from then on."""
        self.requests.clear()
        self.answer = lambda _: replies[min(len(self.requests), len(replies)) - 1]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Listener(Service):
    """A sync whose HttpServer source is listening."""

    def __init__(self, project, tls=None):
        super().__init__(project, "--log", "info")
        self._tls = tls
        try:
            found = self.until(lambda: re.search(r"listening on \S+:(\d+)\n", self.stderr))
        except BaseException:
            self.kill()
            raise
        self.port = int(found[1])

    def connect(self):
        if self._tls:
            return HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self._tls)
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def post(self, body, headers=None, *, path="/", method="POST"):
        with closing(self.connect()) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.read().decode(), response.status, dict(response.headers))
