"""Real PostgreSQL servers on loopback, with TLS and logical replication, and PgBouncer."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

USER = "loader"
PASSWORD = "not-a-real-password"
#: The newest is among the tools on PATH. Each of the others has a pin of its own.
VERSIONS = (13, 15, 18)
OLDEST, NEWEST = VERSIONS[0], VERSIONS[-1]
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


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _scratch_folder():
    folder = Path(tempfile.mkdtemp(prefix="skippr-postgres-"))
    try:
        if os.geteuid() == 0:
            os.chown(folder, _NOBODY, _NOBODY)
        yield folder
    finally:
        shutil.rmtree(folder)


def _run(folder, *command):
    done = subprocess.run(
        _unprivileged(*command), cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def _start(folder, command, ready):
    """Returns the process once it has logged `ready`."""
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            _unprivileged(*command), cwd=folder, stdout=output, stderr=output
        )
    while ready not in log.read_text():
        assert process.poll() is None, log.read_text()
        time.sleep(0.05)
    return process


def _program(name, version):
    if version == NEWEST:
        return name
    # Imported late, because the benchmarks use this file without `packaging` on their path.
    from skippr_dev.postgres import postgres_programs

    return str(postgres_programs(version) / name)


def _create_cluster(folder, version):
    (folder / "password").write_text(PASSWORD)
    initdb = f"-D data -U {USER} --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
    openssl = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
        " -addext subjectAltName=IP:127.0.0.1 -keyout data/server.key -out data/server.crt"
    )
    _run(folder, _program("initdb", version), *initdb.split())
    _run(folder, *openssl.split())


@contextmanager
def run_postgres(durable=False, version=NEWEST):
    """Yields a Server. Unless it is `durable`, it never waits for the disk."""
    settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
    settings |= {"ssl": "on", "fsync": "on" if durable else "off"}
    if not durable:
        settings |= {"wal_level": "logical", "max_replication_slots": 100, "autovacuum": "off"}
    with _scratch_folder() as folder:
        _create_cluster(folder, version)
        with Server(folder, version, settings) as server:
            yield server


@contextmanager
def run_pgbouncer(server):
    """Yields a Pooler in transaction mode, with no TLS. A free connection is reused at once."""
    from skippr_dev.postgres import pgbouncer_command

    port = _free_port()
    with _scratch_folder() as folder:
        (folder / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
        )
        process = _start(folder, [*pgbouncer_command(), "pgbouncer.ini"], "process up")
        try:
            yield Pooler(port)
        finally:
            process.kill()
            process.wait()


@dataclass
class Pooler:
    port: int


class Server:
    """The cluster in `folder`/data. It runs inside a `with`."""

    def __init__(self, folder, version, settings):
        self.port = _free_port()
        self.version = version
        #: Signed by itself, for 127.0.0.1.
        self.certificate = folder / "data/server.crt"
        self._folder = folder
        self._settings = settings
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)

    def start(self):
        flags = [f"--{name}={value}" for name, value in self._settings.items()]
        command = [_program("postgres", self.version), "-D", "data", f"--port={self.port}", *flags]
        self._process = _start(self._folder, command, "ready to accept")

    def stop(self, how=signal.SIGINT):
        """By default it shuts down cleanly, so its standbys get all of its log."""
        self._process.send_signal(how)
        self._process.wait()

    def sql(self, statements, values=None):
        return Database(self, "postgres").sql(statements, values)

    @contextmanager
    def database(self, options=""):
        """Yields a new Database. `options` follow CREATE DATABASE."""
        name = f"d{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name} {options}")
        yield Database(self, name)
        self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def set_xid_epoch(self, epoch):
        """Restarts as if its transaction ids had wrapped around that many times."""
        self.stop()
        _run(self._folder, _program("pg_resetwal", self.version), f"--epoch={epoch}", "data")
        self.start()

    @contextmanager
    def standby(self, follows=True):
        """Yields a physical standby with this server's slots, made by a restart and a cold copy.

        Unless it `follows` this server, it stays as it is now, like a backup.
        """
        settings = dict(self._settings)
        if follows:
            settings["primary_conninfo"] = Database(self, "postgres").url
        with _scratch_folder() as folder:
            self.stop()
            _run(folder, "cp", "-a", str(self._folder / "data"), "data")
            self.start()
            _run(folder, "touch", "data/standby.signal")
            with Server(folder, self.version, settings) as standby:
                yield standby

    def catch_up_with(self, primary):
        """Waits until this standby shows all that `primary` has done so far."""
        # The log of an open transaction is sent only once a later commit has flushed it.
        primary.sql("SELECT pg_logical_emit_message(true, 'flush', '')")
        ((end,),) = primary.sql("SELECT pg_current_wal_flush_lsn()::text")
        deadline = time.monotonic() + 60
        while self.sql("SELECT pg_last_wal_replay_lsn() < %s::pg_lsn", [end]) == [[True]]:
            assert time.monotonic() < deadline, (self._folder / "log").read_text()
            time.sleep(0.02)

    def promote(self):
        """Makes this standby a primary, on a new timeline."""
        assert self.sql("SELECT pg_promote()") == [[True]]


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

    def at(self, server):
        """The same database on a standby, or through a Pooler."""
        return Database(server, self.name)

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
