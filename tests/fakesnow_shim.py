"""Serves fakesnow on the listening socket FD, with the parts of Snowflake that it lacks.

Run as `fakesnow_shim.py FD FOLDER` under the emulators' Python. Each login and statement is added
to FOLDER/log. A statement that starts with the text of FOLDER/fail fails once, and one that starts
with that of FOLDER/lose is run but reported as failed. If FOLDER/abort exists, the next statement
first rolls back every open transaction.
"""

# ruff: noqa: E402
import base64
import json
import re
import shutil
import socket
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import pyarrow
import snowflake.connector.converter
import uvicorn
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

# Version 5 of Snowflake's connector lacks these. fakesnow names them, but its server uses neither.
snowflake.connector.converter.SnowflakeConverter = object
sys.modules["snowflake.connector.file_util"] = SimpleNamespace(SnowflakeFileUtil=None)

from fakesnow import arrow, transforms
from fakesnow.cursor import FakeSnowflakeCursor
from fakesnow.dialect import parse_one
from fakesnow.server import app, login_request, shared_fs
from fakesnow.transforms import stage
from snowflake.connector.errors import ProgrammingError
from starlette.responses import JSONResponse
from starlette.routing import Route

FOLDER = Path(sys.argv[2])
_in_transaction = weakref.WeakSet()  # A session that is closed takes its transaction with it.
_execute = FakeSnowflakeCursor.execute
_timestamp_struct = arrow.timestamp_to_sf_struct


def log(**entry):
    with (FOLDER / "log").open("a") as file:
        print(json.dumps(entry), file=file)


def is_genuine(login):
    if login.get("AUTHENTICATOR") != "SNOWFLAKE_JWT":
        return login.get("PASSWORD") == (FOLDER / "password").read_text()
    key = serialization.load_pem_public_key((FOLDER / "public.pem").read_bytes())
    claims, _, signature = login["TOKEN"].encode().rpartition(b".")
    try:
        key.verify(
            base64.urlsafe_b64decode(signature + b"=="), claims, padding.PKCS1v15(), hashes.SHA256()
        )
    except InvalidSignature:
        return False
    return True


async def log_in(request):
    login = json.loads(await request.body())["data"]
    log(login={**login, **request.query_params})
    if is_genuine(login):
        return await login_request(request)
    message = "Incorrect username or password was specified."
    return JSONResponse({"success": False, "code": "390100", "message": message, "data": {}})


def fail_if_asked(name, sql):
    request = FOLDER / name
    if request.exists() and re.match(request.read_text(), sql):
        request.unlink()
        raise ProgrammingError(msg="the test made this fail", errno=603, sqlstate="XX000")


def abort_if_asked():
    request = FOLDER / "abort"
    if request.exists():
        request.unlink()
        while _in_transaction:
            _execute(_in_transaction.pop().cursor(), "ROLLBACK")


def translate(cursor, sql):
    """Does what fakesnow cannot, and returns what is left for it."""
    connection = cursor._conn
    if sql == "BEGIN":
        _in_transaction.add(connection)
    elif sql in ("COMMIT", "ROLLBACK"):
        _in_transaction.discard(connection)
    if connection in _in_transaction and re.match("CREATE|ALTER|DROP|PUT|REMOVE", sql):
        raise ProgrammingError(msg=f"this has no place in a transaction: {sql}", errno=1)
    if "@~" in sql and not sql.startswith("COPY"):
        _execute(connection.cursor(), "CREATE STAGE IF NOT EXISTS user_stage")
    sql = sql.replace("@~", "@user_stage")
    sql = sql.replace("::TEXT, 'd')", "::TEXT)")  # DuckDB always allows repeated keys.
    if place := re.fullmatch(r"(LIST|REMOVE) @([^/]+)/(.*)", sql):
        if place[1] == "REMOVE":
            name = ".".join(stage.parts_from_var(place[2], connection.database, connection.schema))
            shutil.rmtree(stage.internal_dir(name, place[3]), ignore_errors=True)
        return f"LIST @{place[2]}"
    if sql.startswith("MERGE"):  # DuckDB's own is nearer to Snowflake's than fakesnow's rewriting.
        cursor._duck_conn.execute(cursor._transform(parse_one(sql), None).sql(dialect="duckdb"))
        return f"SELECT {cursor._duck_conn.fetchone()[0]} AS merged"
    if sql.startswith("ALTER SESSION SET TIMEZONE = 'UTC'"):
        return "SELECT 'done' AS status"
    # DuckDB keeps temporary tables outside any schema.
    return sql.replace("CREATE OR REPLACE TEMPORARY", "CREATE OR REPLACE")


def execute(cursor, sql, *arguments, **options):
    if not options.get("server"):
        return _execute(cursor, sql, *arguments, **options)
    log(sql=sql)
    abort_if_asked()
    fail_if_asked("fail", sql)
    _execute(cursor, translate(cursor, sql), *arguments, **options)
    fail_if_asked("lose", sql)
    return cursor


def timestamps_with_nulls(times):
    parts = _timestamp_struct(times)
    mask = pyarrow.array(times.is_null().to_pylist(), pyarrow.bool_())
    return pyarrow.StructArray.from_arrays(parts.flatten(), fields=list(parts.type), mask=mask)


arrow.timestamp_to_sf_struct = timestamps_with_nulls
transforms.integer_precision = lambda node: node  # It would keep NUMBER(38,0) in 64 bits.
FakeSnowflakeCursor.execute = execute
# The client shares our disk. Told of a bucket instead, it might look for that in the cloud.
sys.modules["fakesnow.server"].gcs_stage_info = lambda request, expression, put: put["stageInfo"]
app.router.routes.insert(0, Route("/session/v1/login-request", log_in, methods=["POST"]))
shared_fs.duck_conn.execute("SET GLOBAL autoinstall_known_extensions = false")
listener = socket.socket(fileno=int(sys.argv[1]))
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
