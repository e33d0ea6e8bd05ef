"""A real PostgreSQL on loopback, with TLS and logical replication."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

USER = "loader"
PASSWORD = "not-a-real-password"
_NOBODY = 65534


def _unprivileged(*command):
    """PostgreSQL does not run as root. `nobody` needs a capability to reach root's toolchain."""
    if os.geteuid() != 0:
        return command
    return (
        *("setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"),
        *("--securebits=+no_setuid_fixup", "--inh-caps=+dac_override"),
        *("--ambient-caps=+dac_override", *command),
    )


def _create_cluster(folder):
    if os.geteuid() == 0:
        os.chown(folder, _NOBODY, _NOBODY)
    (folder / "password").write_text(PASSWORD)
    initdb = f"initdb -D data -U {USER} --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
    openssl = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
        " -addext subjectAltName=IP:127.0.0.1 -keyout data/server.key -out data/server.crt"
    )
    for command in (initdb, openssl):
        done = subprocess.run(
            _unprivileged(*command.split()), cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr


@contextmanager
def run_postgres(durable=False):
    """Yields a Server. Unless it is `durable`, it never waits for the disk."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"listen_addresses": "127.0.0.1", "port": port, "unix_socket_directories": ""}
    settings |= {"ssl": "on", "fsync": "on" if durable else "off"}
    if not durable:
        settings |= {"wal_level": "logical", "max_replication_slots": 100, "autovacuum": "off"}
    folder = Path(tempfile.mkdtemp(prefix="skippr-postgres-"))
    try:
        _create_cluster(folder)
        flags = [f"--{name}={value}" for name, value in settings.items()]
        log = folder / "log"
        with log.open("w") as output:
            command = _unprivileged("postgres", "-D", "data", *flags)
            server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            while "ready to accept connections" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            yield Server(port, folder / "data/server.crt")
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()
    finally:
        shutil.rmtree(folder)


class Server:
    def __init__(self, port, certificate):
        self.port = port
        #: Signed by itself, for 127.0.0.1.
        self.certificate = certificate

    @contextmanager
    def database(self, options=""):
        """Yields a new Database. `options` follow CREATE DATABASE."""
        name = f"d{uuid.uuid4().hex}"
        admin = Database(self, "postgres")
        admin.sql(f"CREATE DATABASE {name} {options}")
        yield Database(self, name)
        admin.sql(f"DROP DATABASE {name} WITH (FORCE)")


class Database:
    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{server.port}/{name}"
        #: A `Postgres` block of skippr.yml. The `postgres` fixture sets the variable.
        self.block = {
            "host": "127.0.0.1",
            "port": server.port,
            "user": USER,
            "password": "${TEST_POSTGRES_PASSWORD}",
            "database": name,
        }

    def connect(self, autocommit=True):
        import psycopg

        return psycopg.connect(
            self.url, autocommit=autocommit, client_encoding="UTF8", options="-c TimeZone=UTC"
        )

    def sql(self, statements, values=None):
        """The rows of the first statement as lists, if it has any."""
        with self.connect() as connection:
            cursor = connection.execute(statements, values)
            return [list(row) for row in cursor] if cursor.description else None
