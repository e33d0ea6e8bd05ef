"""A real S3 server on loopback, and a proxy that makes it misbehave."""

import http.client
import io
import os
import socket
import subprocess
import tarfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ACCESS_KEY = "testing"
SECRET_KEY = "not-a-real-secret"


@contextmanager
def run_minio(folder, *, region=None, certificate=None):
    """Yields its URL. For TLS, `certificate` is a public.crt with a private.key beside it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*probe.getsockname())
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_SITE_REGION": region or "",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    certificates = certificate.parent if certificate else folder / "certs"
    command = ["minio", "server", "--address", address, "--certs-dir", certificates]
    log = folder / "minio.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, folder / "objects"], env=variables, stdout=output, stderr=output
        )
    try:
        while "API:" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        yield f"{'https' if certificate else 'http'}://{address}"
    finally:
        server.kill()
        server.wait()


class Bucket:
    """A new bucket."""

    def __init__(self, url, name, region="us-east-1", verify=None):
        import boto3

        self.url = url
        self.name = name
        self.client = boto3.client(
            "s3",
            endpoint_url=url,
            region_name=region,
            verify=verify,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
        )
        self.client.create_bucket(Bucket=name)

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def put_all(self, objects):
        for key, content in objects.items():
            self.put(key, content)

    def put_in_bulk(self, objects):
        """One request, with an archive that MinIO unpacks."""
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            for key, content in objects.items():
                member = tarfile.TarInfo(key)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content.encode()))
        unpack = {"snowball-auto-extract": "true"}
        self.client.put_object(Bucket=self.name, Key="tar", Body=buffer.getvalue(), Metadata=unpack)


class Proxy(ThreadingHTTPServer):
    """Passes each GET on to `url`, unless `intercept(request)` returns a status to answer with."""

    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = url.removeprefix("http://")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.intercept = lambda request: None
        #: The path and the Range header of each request so far.
        self.requests = []
        #: An `intercept` that waits for this makes the server hang.
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"]))
        status, headers, body = self.server.intercept(self), [], b""
        if status is None:
            upstream = http.client.HTTPConnection(self.server.upstream)
            upstream.request("GET", self.path, headers=dict(self.headers))
            response = upstream.getresponse()
            status, headers, body = response.status, response.getheaders(), response.read()
            upstream.close()
        with suppress(ConnectionError):  # A client may give up on a request.
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
