"""An Iceberg REST catalog on loopback. pyiceberg's SqlCatalog checks and applies its commits."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from pyiceberg import exceptions
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest

PREFIX = "catalogs/main"
STATUSES = {
    exceptions.NoSuchNamespaceError: 404,
    exceptions.NoSuchTableError: 404,
    exceptions.NamespaceAlreadyExistsError: 409,
    exceptions.TableAlreadyExistsError: 409,
    exceptions.CommitFailedException: 409,
}


def refusal(status, message):
    return status, {"error": {"message": message, "type": "Refused", "code": status}}


def described(version):
    metadata = json.loads(version.metadata.model_dump_json())
    return {"metadata-location": version.metadata_location, "metadata": metadata}


class RestServer(ThreadingHTTPServer):
    def __init__(self, folder, **properties):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.catalog = SqlCatalog("rest", uri=f"sqlite:///{folder}/rest.db", **properties)
        #: The bearer tokens that it accepts, or None to ask for none.
        self.tokens = None
        #: The form for which it gives out a token.
        self.client = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def reply(self, path, bearer, body):
        if path == "oauth/tokens":
            if dict(parse_qsl(body)) != self.client:
                return 400, {"error": "invalid_client", "error_description": f"not this: {body}"}
            self.tokens.append(str(uuid.uuid4()))
            return 200, {"access_token": self.tokens[-1], "token_type": "bearer"}
        if self.tokens is not None and bearer not in self.tokens:
            return refusal(401, f"unknown token {bearer}")
        if path == "config":
            return 200, {"defaults": {"prefix": "overridden"}, "overrides": {"prefix": PREFIX}}
        try:
            steps = [unquote(step) for step in path.removeprefix(PREFIX + "/").split("/")]
            return 200, self.act(steps, json.loads(body) if body else None)
        except Exception as error:
            return refusal(STATUSES.get(type(error), 400), repr(error))

    def act(self, steps, body):
        space = tuple(steps[1].split("\x1f")) if steps[1:] else ()
        match steps:
            case ["namespaces"]:
                self.catalog.create_namespace(tuple(body["namespace"]))
                return body
            case ["namespaces", _]:
                properties = self.catalog.load_namespace_properties(space)
                return {"namespace": space, "properties": properties}
            case ["namespaces", _, "tables"]:
                schema = Schema.model_validate(body["schema"])
                name = (*space, body["name"])
                table = self.catalog.create_table(name, schema, properties=body["properties"])
                return described(table)
            case ["namespaces", _, "tables", name]:
                table = self.catalog.load_table((*space, name))
                if body is None:
                    return described(table)
                commit = CommitTableRequest.model_validate(body)
                return described(
                    self.catalog.commit_table(table, commit.requirements, commit.updates)
                )
        raise ValueError(steps)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        status, reply = self.server.reply(
            urlsplit(self.path).path.removeprefix("/v1/"),
            (self.headers["Authorization"] or "").removeprefix("Bearer "),
            self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(),
        )
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass
