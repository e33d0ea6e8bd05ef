"""A class for each connector and block of a config.

Written by `./dev generate` from the declarations in src/. Do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import ClassVar, Literal

from skippr._blocks import Block, DataSink, DataSource, DeadletterSink, SchemaSink
from skippr._refs import DataSinkRef, DataSourceRef, DeadletterSinkRef, EnvRef, SchemaSinkRef


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Transform(Block):
    """How records are reshaped and routed.

    Attributes:
        namespace_fields: Fields whose values choose each record's namespace. Variable:
            `TRANSFORM_NAMESPACE_FIELDS`.
        batch_partition_fields: Fields whose values partition the table. Variable:
            `TRANSFORM_BATCH_PARTITION_FIELDS`.
        batch_time_fields: Time fields, as text or epoch; the first that a record has partitions it
            by time. Variable: `TRANSFORM_BATCH_TIME_FIELDS`.
        batch_time_unit: The span of one time partition; a day if unset. Variable:
            `TRANSFORM_BATCH_TIME_UNIT`.
        batch_order_fields: Fields that sort the rows of a file. Variable:
            `TRANSFORM_BATCH_ORDER_FIELDS`.
        flatten_events: Turn nested objects into top-level columns, joining their names with `_`.
            Variable: `TRANSFORM_FLATTEN_EVENTS`. Default: `false`.
        record_field_path: The dotted path at which each document holds its records. Variable:
            `TRANSFORM_RECORD_FIELD_PATH`.
        inject_fields: Constants to add to every record. Variable: `TRANSFORM_INJECT_FIELDS`.
        drop_fields: Fields to leave out of every record. Variable: `TRANSFORM_DROP_FIELDS`.
    """

    namespace_fields: Sequence[str | EnvRef] | str | EnvRef | None = None
    batch_partition_fields: Sequence[str | EnvRef] | str | EnvRef | None = None
    batch_time_fields: Sequence[str | EnvRef] | str | EnvRef | None = None
    batch_time_unit: Literal["year", "month", "day", "hour"] | EnvRef | None = None
    batch_order_fields: Sequence[str | EnvRef] | str | EnvRef | None = None
    flatten_events: bool | EnvRef | None = None
    record_field_path: str | EnvRef | None = None
    inject_fields: Mapping[str, str | int | float | bool | EnvRef] | EnvRef | None = None
    drop_fields: Sequence[str | EnvRef] | str | EnvRef | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Cdc(Block):
    """Change data capture.

    Attributes:
        business_key_columns: The columns that identify a changed row, in place of the source's own
            key.
    """

    business_key_columns: Sequence[str | EnvRef] | str | EnvRef | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NamespaceSettings(Block):
    """Settings for single tables, which take the place of the pipeline's.

    Attributes:
        write_policy: How new rows meet those already in the table.
        primary_key: The columns that identify a row for `merge_by_key`.
        version_field: Of two records with one key, the one with the higher value here wins.
        on_schema_change: What to do with a record that the schema cannot hold.
        columns: Column types to use instead of inferred ones: `string`, `long`, `double`,
            `boolean`, `decimal(p,s)`, `date`, `timestamp`, `timestamptz`, `json`, `epoch_s`,
            `epoch_ms` or `epoch_us`.
    """

    write_policy: (
        Literal["append", "merge_by_key", "replace_partition", "replace_table"] | EnvRef | None
    ) = None
    primary_key: Sequence[str | EnvRef] | str | EnvRef | None = None
    version_field: str | EnvRef | None = None
    on_schema_change: Literal["evolve", "deadletter", "fail"] | EnvRef | None = None
    columns: Mapping[str, str | EnvRef] | EnvRef | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Pipeline(Block):
    """What to read, how to shape it and where to deliver it.

    Attributes:
        data_source: The entry of `data_sources` to read.
        data_sink: The entry of `data_sinks` to deliver to. Without one, rows stay in the WAL.
        schema_sink: The entry of `schema_sinks` that keeps the catalog.
        deadletter_sink: The entry of `deadletter_sinks` that receives rejected records.
        transform: How records are reshaped and routed.
        data_dir: The folder for the WAL and the journal, or in `s3` mode for temporary files.
            Variable: `DATA_DIR`. Default: `.skippr`.
        buffer_threshold_bytes: Commit after this much source data. A continuous sync also delivers
            a backlog of this size. Default: `1GiB`.
        buffer_threshold_seconds: Commit, and deliver, at least this often while records arrive.
            Default: `10`.
        sync_frequency_seconds: How long a continuous sync waits before it looks for new data.
            Default: `5`.
        min_free_bytes: A continuous sync takes nothing in while the WAL's disk has less room than
            this. Default: `512MiB`.
        metadata_columns: Add `_loaded_at`, `_commit` and `_source_uri` to every row. Default:
            `false`.
        cdc: Change data capture.
        may_be_absent: Fields and tables that other keys name, and that the source may rightly lack.
        namespaces: Settings for single tables, which take the place of the pipeline's.
        write_policy: How new rows meet those already in the table. Default: `append`.
        primary_key: The columns that identify a row for `merge_by_key`.
        version_field: Of two records with one key, the one with the higher value here wins.
        on_schema_change: What to do with a record that the schema cannot hold. Default: `evolve`.
        columns: Column types to use instead of inferred ones: `string`, `long`, `double`,
            `boolean`, `decimal(p,s)`, `date`, `timestamp`, `timestamptz`, `json`, `epoch_s`,
            `epoch_ms` or `epoch_us`.
        max_deadletters: Fail a run that rejects more records than this.
        max_rewrite_bytes: The largest table that a change of type may rewrite. Default: `10GiB`.
        max_record_bytes: The largest record. Default: `64MiB`.
        max_nesting: The deepest nesting in a record. Default: `64`.
        max_columns: The most leaf columns in a table. Default: `10000`.
        max_namespaces: The most tables in the pipeline. Default: `1000`.
        chunk_bytes: How much source data one thread decodes at a time. Default: `2MiB`.
    """

    data_source: DataSourceRef | EnvRef | None = None
    data_sink: DataSinkRef | EnvRef | None = None
    schema_sink: SchemaSinkRef | EnvRef | None = None
    deadletter_sink: DeadletterSinkRef | EnvRef | None = None
    transform: Transform | EnvRef | None = None
    data_dir: str | PathLike[str] | EnvRef | None = None
    buffer_threshold_bytes: int | str | EnvRef | None = None
    buffer_threshold_seconds: int | EnvRef | None = None
    sync_frequency_seconds: int | EnvRef | None = None
    min_free_bytes: int | str | EnvRef | None = None
    metadata_columns: bool | EnvRef | None = None
    cdc: Cdc | EnvRef | None = None
    may_be_absent: Sequence[str | EnvRef] | str | EnvRef | None = None
    namespaces: Mapping[str, NamespaceSettings] | EnvRef | None = None
    write_policy: (
        Literal["append", "merge_by_key", "replace_partition", "replace_table"] | EnvRef | None
    ) = None
    primary_key: Sequence[str | EnvRef] | str | EnvRef | None = None
    version_field: str | EnvRef | None = None
    on_schema_change: Literal["evolve", "deadletter", "fail"] | EnvRef | None = None
    columns: Mapping[str, str | EnvRef] | EnvRef | None = None
    max_deadletters: int | EnvRef | None = None
    max_rewrite_bytes: int | str | EnvRef | None = None
    max_record_bytes: int | str | EnvRef | None = None
    max_nesting: int | EnvRef | None = None
    max_columns: int | EnvRef | None = None
    max_namespaces: int | EnvRef | None = None
    chunk_bytes: int | str | EnvRef | None = None

    _classes: ClassVar = {
        "data_source": DataSourceRef,
        "data_sink": DataSinkRef,
        "schema_sink": SchemaSinkRef,
        "deadletter_sink": DeadletterSinkRef,
        "transform": Transform,
        "cdc": Cdc,
    }


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourceFile(DataSource):
    """JSON, CSV and Parquet files on a local disk, compressed or not.

    Attributes:
        path: A file, a folder or a glob. Required here or in `DATA_SOURCE_PATH`.
        namespace_from: Without `namespace`, whether a file's first-level folder or its own name
            gives its table. Default: `folder`.
        format: The files' format; found from their content if unset.
        glob: Read only the files that match one of these patterns.
        exclude: Skip the files and folders that match these patterns.
        on_file_change: Whether a file that was rewritten fails the run, replaces its earlier rows,
            or is added again in full. If unset, a table that merges by key takes it again. Default:
            `fail`.
        on_file_delete: Whether the rows of a file that was deleted are kept or removed. Default:
            `keep`.
        encoding: The encoding of text files that have no byte-order mark.
        delimiter: The character between CSV cells; detected if unset.
        header: Whether CSV files have a header. Without one, columns are `column_1` and so on.
            Default: `true`.
        skip_rows: The number of lines above a CSV header; detected if unset.
        decimal_separator: The decimal mark in CSV numbers. The other mark may then separate
            thousands.
        date_format: How dates other than ISO ones are written, as in `%d/%m/%Y`.
        null_values: CSV cells that are null in any column.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    path: str | PathLike[str] | EnvRef
    namespace_from: Literal["folder", "file"] | EnvRef | None = None
    format: Literal["json", "csv", "parquet"] | EnvRef | None = None
    glob: Sequence[str | EnvRef] | str | EnvRef | None = None
    exclude: Sequence[str | EnvRef] | str | EnvRef | None = None
    on_file_change: Literal["fail", "replace", "append"] | EnvRef | None = None
    on_file_delete: Literal["keep", "remove"] | EnvRef | None = None
    encoding: str | EnvRef | None = None
    delimiter: str | EnvRef | None = None
    header: bool | EnvRef | None = None
    skip_rows: int | EnvRef | None = None
    decimal_separator: Literal[".", ","] | EnvRef | None = None
    date_format: str | EnvRef | None = None
    null_values: Sequence[str | EnvRef] | str | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "File"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Auth(Block):
    """The credentials, which go only to the origin of `url`.

    Attributes:
        strategy: By default, `bearer` if there is a `token` and `basic` if there is a `user`.
        user: The user for `basic`.
        password: The password for `basic`.
        token: The token for `bearer`.
    """

    strategy: Literal["basic", "bearer"] | EnvRef | None = None
    user: str | EnvRef | None = None
    password: EnvRef | None = None
    token: EnvRef | None = None

    _classes: ClassVar = {"password": EnvRef, "token": EnvRef}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Pagination(Block):
    """How to get the pages after the first.

    Attributes:
        style: How one page leads to the next. By default, by any next link that it has.
        next_path: For `next_url` and `cursor`: the dotted path of that value in a page.
        param: For `cursor`, `page` and `offset`: the query parameter. By default, that word.
        start: The first `page` (by default 1) or `offset` (by default 0).
        has_more_path: The dotted path of a value that is false or null on the last page.
    """

    style: (
        Literal["link_header", "next_url", "cursor", "page", "offset", "none"] | EnvRef | None
    ) = None
    next_path: str | EnvRef | None = None
    param: str | EnvRef | None = None
    start: int | EnvRef | None = None
    has_more_path: str | EnvRef | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Incremental(Block):
    """How to ask only for what is new.

    Attributes:
        cursor_field: The dotted path of a value that grows, in each record.
        param: The query parameter that takes the greatest value loaded.
        start: What it takes until there is one. By default, it is left out.
    """

    cursor_field: str | EnvRef | None = None
    param: str | EnvRef | None = None
    start: str | EnvRef | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourceHttpClient(DataSource):
    """JSON from an HTTP API, page by page.

    Attributes:
        url: The first page's http or https URL.
        method: By default, `POST` if there is a `body` and else `GET`.
        headers: Request headers, which go only to the origin of `url`.
        body: The body of each request. JSON, unless `headers` say otherwise.
        auth: The credentials, which go only to the origin of `url`.
        pagination: How to get the pages after the first.
        incremental: How to ask only for what is new.
        records_path: The same as `transform.record_field_path`. `page`, `offset` and `incremental`
            need it here too if a page has several lists.
        may_be_absent: What the API leaves out when it has nothing to put there: the path of the
            records, `next_path`, or `body`.
        ignored_hints: The headers and members of a reply that only seem to tell of an error or of
            more records.
        scrape_interval_seconds: The pause between scrapes, unless the pipeline sets
            `sync_frequency_seconds`.
        max_attempts: How often a page is asked for while it fails in a way that may pass. Default:
            `6`.
        max_body_bytes: The largest page, once inflated. Default: `64MiB`.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    url: str | EnvRef
    method: Literal["GET", "POST", "PUT"] | EnvRef | None = None
    headers: Mapping[str, str | EnvRef] | EnvRef | None = None
    body: str | EnvRef | None = None
    auth: Auth | EnvRef | None = None
    pagination: Pagination | EnvRef | None = None
    incremental: Incremental | EnvRef | None = None
    records_path: str | EnvRef | None = None
    may_be_absent: Sequence[str | EnvRef] | str | EnvRef | None = None
    ignored_hints: Sequence[str | EnvRef] | str | EnvRef | None = None
    scrape_interval_seconds: int | EnvRef | None = None
    max_attempts: int | EnvRef | None = None
    max_body_bytes: int | str | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"auth": Auth, "pagination": Pagination, "incremental": Incremental}

    _plugin = "HttpClient"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourceHttpServer(DataSource):
    """JSON that is posted to Skippr, confirmed once durable.

    Attributes:
        listen_address: The IP address and port to listen on. Off loopback, it needs `auth_token`
            and TLS. Default: `127.0.0.1:8080`.
        path: The path that takes POST requests. Default: `/`.
        auth_token: The bearer token that senders must show.
        tls_cert: A PEM certificate chain, to serve HTTPS.
        tls_key: Its PEM key, without a passphrase.
        allow_plaintext: Listen off loopback without TLS, as behind a proxy that ends it. Default:
            `false`.
        max_body_bytes: The largest body, both as sent and once inflated. Default: `16MiB`.
        max_queue_bytes: How much may wait for the next commit before senders get 429. Default:
            `32MiB`.
        idempotency_keys: How many of the latest `Idempotency-Key` values are remembered. Default:
            `100000`.
        idempotency_seconds: How long each of them is remembered. Default: `86400`.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    listen_address: str | EnvRef | None = None
    path: str | EnvRef | None = None
    auth_token: EnvRef | None = None
    tls_cert: str | PathLike[str] | EnvRef | None = None
    tls_key: str | PathLike[str] | EnvRef | None = None
    allow_plaintext: bool | EnvRef | None = None
    max_body_bytes: int | str | EnvRef | None = None
    max_queue_bytes: int | str | EnvRef | None = None
    idempotency_keys: int | EnvRef | None = None
    idempotency_seconds: int | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"auth_token": EnvRef}

    _plugin = "HttpServer"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourceS3(DataSource):
    """JSON, CSV and Parquet objects in an S3 bucket, compressed or not.

    Attributes:
        s3_bucket: The bucket's name. Required here or in `DATA_SOURCE_S3_BUCKET`.
        s3_prefix: A folder, one object, or the start of objects' names. The whole bucket if unset.
            Variable: `DATA_SOURCE_S3_PREFIX`.
        region: The bucket's region; discovered if unset.
        endpoint_url: The URL of an S3-compatible store.
        anonymous: Read a public bucket without credentials. Default: `false`.
        namespace_from: Without `namespace`, whether a file's first-level folder or its own name
            gives its table. Default: `folder`.
        format: The files' format; found from their content if unset.
        glob: Read only the files that match one of these patterns.
        exclude: Skip the files and folders that match these patterns.
        on_file_change: Whether a file that was rewritten fails the run, replaces its earlier rows,
            or is added again in full. If unset, a table that merges by key takes it again. Default:
            `fail`.
        on_file_delete: Whether the rows of a file that was deleted are kept or removed. Default:
            `keep`.
        encoding: The encoding of text files that have no byte-order mark.
        delimiter: The character between CSV cells; detected if unset.
        header: Whether CSV files have a header. Without one, columns are `column_1` and so on.
            Default: `true`.
        skip_rows: The number of lines above a CSV header; detected if unset.
        decimal_separator: The decimal mark in CSV numbers. The other mark may then separate
            thousands.
        date_format: How dates other than ISO ones are written, as in `%d/%m/%Y`.
        null_values: CSV cells that are null in any column.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    s3_bucket: str | EnvRef
    s3_prefix: str | EnvRef | None = None
    region: str | EnvRef | None = None
    endpoint_url: str | EnvRef | None = None
    anonymous: bool | EnvRef | None = None
    namespace_from: Literal["folder", "file"] | EnvRef | None = None
    format: Literal["json", "csv", "parquet"] | EnvRef | None = None
    glob: Sequence[str | EnvRef] | str | EnvRef | None = None
    exclude: Sequence[str | EnvRef] | str | EnvRef | None = None
    on_file_change: Literal["fail", "replace", "append"] | EnvRef | None = None
    on_file_delete: Literal["keep", "remove"] | EnvRef | None = None
    encoding: str | EnvRef | None = None
    delimiter: str | EnvRef | None = None
    header: bool | EnvRef | None = None
    skip_rows: int | EnvRef | None = None
    decimal_separator: Literal[".", ","] | EnvRef | None = None
    date_format: str | EnvRef | None = None
    null_values: Sequence[str | EnvRef] | str | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "S3"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourcePostgres(DataSource):
    """The tables of a PostgreSQL database, and their changes.

    Attributes:
        host: The server's name or address, or the folder of its socket. Default: `localhost`.
        port: The server's port. Defaults to PGPORT, or 5432.
        user: The role to log in as. Defaults to the system user's name.
        password: The role's password.
        database: The database. Defaults to the user name.
        connection_string: A `postgresql://` URI, or `key=value` pairs. The other keys override its
            parts.
        sslmode: Whether to use TLS and check the server. Defaults to `prefer` for loopback and Unix
            sockets, and to `require` for any other host.
        tables: The tables to load, as `name` or `schema.name`. Defaults to those of `public`.
        cdc_mode: Whether to copy the tables, follow their changes, or both. Default: `snapshot`.
        replication_slot_name: The slot that keeps the changes. It is created if need be. Default:
            `skippr_slot`.
        publication_name: The publication that lists the tables. It is created if need be. Default:
            `skippr_publication`.
        cursor_field: In `snapshot` mode, a column that rises. Only new rows of its tables load.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    host: str | EnvRef | None = None
    port: int | EnvRef | None = None
    user: str | EnvRef | None = None
    password: EnvRef | None = None
    database: str | EnvRef | None = None
    connection_string: EnvRef | None = None
    sslmode: (
        Literal["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] | EnvRef | None
    ) = None
    tables: Sequence[str | EnvRef] | str | EnvRef | None = None
    cdc_mode: Literal["snapshot", "snapshot_then_cdc", "cdc_only"] | EnvRef | None = None
    replication_slot_name: str | EnvRef | None = None
    publication_name: str | EnvRef | None = None
    cursor_field: str | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"password": EnvRef, "connection_string": EnvRef}

    _plugin = "Postgres"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourceStdin(DataSource):
    """JSON, CSV or Parquet on standard input, committed whole when it ends.

    Attributes:
        namespace_from: Without `namespace`, whether a file's first-level folder or its own name
            gives its table. Default: `folder`.
        format: The files' format; found from their content if unset.
        glob: Read only the files that match one of these patterns.
        exclude: Skip the files and folders that match these patterns.
        on_file_change: Whether a file that was rewritten fails the run, replaces its earlier rows,
            or is added again in full. If unset, a table that merges by key takes it again. Default:
            `fail`.
        on_file_delete: Whether the rows of a file that was deleted are kept or removed. Default:
            `keep`.
        encoding: The encoding of text files that have no byte-order mark.
        delimiter: The character between CSV cells; detected if unset.
        header: Whether CSV files have a header. Without one, columns are `column_1` and so on.
            Default: `true`.
        skip_rows: The number of lines above a CSV header; detected if unset.
        decimal_separator: The decimal mark in CSV numbers. The other mark may then separate
            thousands.
        date_format: How dates other than ISO ones are written, as in `%d/%m/%Y`.
        null_values: CSV cells that are null in any column.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    namespace_from: Literal["folder", "file"] | EnvRef | None = None
    format: Literal["json", "csv", "parquet"] | EnvRef | None = None
    glob: Sequence[str | EnvRef] | str | EnvRef | None = None
    exclude: Sequence[str | EnvRef] | str | EnvRef | None = None
    on_file_change: Literal["fail", "replace", "append"] | EnvRef | None = None
    on_file_delete: Literal["keep", "remove"] | EnvRef | None = None
    encoding: str | EnvRef | None = None
    delimiter: str | EnvRef | None = None
    header: bool | EnvRef | None = None
    skip_rows: int | EnvRef | None = None
    decimal_separator: Literal[".", ","] | EnvRef | None = None
    date_format: str | EnvRef | None = None
    null_values: Sequence[str | EnvRef] | str | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "Stdin"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSourceKafka(DataSource):
    """JSON messages or Debezium's changes in Kafka topics.

    Attributes:
        brokers: Some brokers, as host:port.
        topic: One topic, or several.
        group_id: A consumer group to publish offsets to, for lag monitors. They are never read.
        auto_offset_reset: Where to start in a topic that the pipeline has never read. Default:
            `earliest`.
        skip_lost_messages: Warn and read on if unread messages are gone, or a topic was recreated.
            Default: `false`.
        skip_unusable_messages: Make deadletters of valid messages that cannot be loaded, instead of
            stopping. Default: `false`.
        security_protocol: Whether to use TLS, SASL or both. Default: `plaintext`.
        sasl_mechanism: How to log in. Default: `PLAIN`.
        sasl_username: The user to log in as.
        sasl_password: That user's password.
        allow_plaintext: Let sasl_plaintext send a password or a token to another machine. Default:
            `false`.
        debezium_format: The messages are Debezium's change events, in JSON. Default: `false`.
        allow_missing_schemas: Load changes that have no schemas, with decimals and times as
            Debezium encodes them. Default: `false`.
        replica_identity_full: The tables that Debezium reads log whole old rows, so its changes can
            be taken at their word. Default: `false`.
        include_metadata: Add each message's topic, partition, offset, timestamp, key and headers.
            Default: `false`.
        idle_timeout_seconds: How long to wait for brokers that owe an answer or messages. Default:
            `30`.
        properties: Further settings for librdkafka.
        namespace: The one table that all records go to.
        batch_size_bytes: Commit after this much data, unless the pipeline sets
            `buffer_threshold_bytes`.
        batch_size_seconds: Commit this often, unless the pipeline sets `buffer_threshold_seconds`.
        version: Refuse to run with any other release of this connector.
    """

    brokers: Sequence[str | EnvRef] | str | EnvRef
    topic: Sequence[str | EnvRef] | str | EnvRef
    group_id: str | EnvRef | None = None
    auto_offset_reset: Literal["earliest", "latest"] | EnvRef | None = None
    skip_lost_messages: bool | EnvRef | None = None
    skip_unusable_messages: bool | EnvRef | None = None
    security_protocol: Literal["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"] | EnvRef | None = (
        None
    )
    sasl_mechanism: (
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | EnvRef | None
    ) = None
    sasl_username: str | EnvRef | None = None
    sasl_password: EnvRef | None = None
    allow_plaintext: bool | EnvRef | None = None
    debezium_format: bool | EnvRef | None = None
    allow_missing_schemas: bool | EnvRef | None = None
    replica_identity_full: bool | EnvRef | None = None
    include_metadata: bool | EnvRef | None = None
    idle_timeout_seconds: int | EnvRef | None = None
    properties: Mapping[str, str | EnvRef] | EnvRef | None = None
    namespace: str | EnvRef | None = None
    batch_size_bytes: int | str | EnvRef | None = None
    batch_size_seconds: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"sasl_password": EnvRef}

    _plugin = "Kafka"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ObjectStore(Block):
    """How the tables' files are reached.

    Attributes:
        type: The kind of store; follows the warehouse's scheme if unset.
        endpoint: The URL of an S3-compatible store; `r2` needs one.
        region: The store's region; `auto` for `r2` if unset.
        access_key_id: The store's own access key.
        secret_access_key: That key's secret.
        path_style: Put the bucket in the URL's path; the default with an `endpoint`.
    """

    type: Literal["file", "s3", "r2"] | EnvRef | None = None
    endpoint: str | EnvRef | None = None
    region: str | EnvRef | None = None
    access_key_id: str | EnvRef | None = None
    secret_access_key: EnvRef | None = None
    path_style: bool | EnvRef | None = None

    _classes: ClassVar = {"secret_access_key": EnvRef}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkSkipprLake(DataSink):
    """Iceberg tables that Skippr's SQL reads together with the WAL.

    Attributes:
        warehouse: The root of the tables' files, as in `s3://bucket/lake` or `file:///data/lake`.
        catalog_table: The DynamoDB table, or the SQLite file `{warehouse}/{catalog_table}.db`.
        table_namespace: The Iceberg namespace. No two pipelines may share one in the same catalog.
            Default: `default`.
        region: The AWS region of a DynamoDB catalog.
        catalog: `sqlite` if the warehouse is local and no `region` is set, else `dynamodb`.
        object_store: How the tables' files are reached.
        version: Refuse to run with any other release of this connector.
    """

    warehouse: str | EnvRef
    catalog_table: str | EnvRef
    table_namespace: str | EnvRef | None = None
    region: str | EnvRef | None = None
    catalog: Literal["sqlite", "dynamodb"] | EnvRef | None = None
    object_store: ObjectStore | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"object_store": ObjectStore}

    _plugin = "SkipprLake"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkAthenaIceberg(DataSink):
    """Iceberg tables in the Glue catalog, which Athena reads.

    Attributes:
        warehouse: The root of the tables' files, as in `s3://bucket/lake`.
        glue_database_name: The Glue database, created if missing. No two pipelines may share one.
        athena_workgroup_name: For tools that query; loading needs none.
        athena_results_s3_bucket: For tools that query; loading needs none.
        region: The AWS region of the Glue catalog.
        catalog_id: The AWS account whose catalog it is, if not the caller's.
        object_store: How the tables' files are reached.
        version: Refuse to run with any other release of this connector.
    """

    warehouse: str | EnvRef
    glue_database_name: str | EnvRef
    athena_workgroup_name: str | EnvRef | None = None
    athena_results_s3_bucket: str | EnvRef | None = None
    region: str | EnvRef | None = None
    catalog_id: str | EnvRef | None = None
    object_store: ObjectStore | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"object_store": ObjectStore}

    _plugin = "AthenaIceberg"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkDuckdb(DataSink):
    """Local Iceberg tables that DuckDB's `iceberg_scan` opens by folder.

    Attributes:
        warehouse: The folder of the tables, as in `file:///data/lake`; not a `.duckdb` file.
        table_namespace: The Iceberg namespace. No two pipelines may share one in the same catalog.
            Default: `default`.
        version: Refuse to run with any other release of this connector.
    """

    warehouse: str | EnvRef
    table_namespace: str | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "Duckdb"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkIceberg(DataSink):
    """Iceberg tables in a REST catalog.

    Attributes:
        uri: The REST catalog's URL, without `/v1`.
        warehouse: The warehouse to ask the catalog for, by its name or URI.
        table_namespace: The Iceberg namespace. No two pipelines may share one in the same catalog.
            Default: `default`.
        token: A bearer token.
        credential: `client_id:client_secret`, traded for a token by OAuth 2.
        scope: The OAuth scope to ask for. Default: `catalog`.
        token_uri: The OAuth token endpoint, if it is not the catalog's own.
        object_store: How the tables' files are reached.
        version: Refuse to run with any other release of this connector.
    """

    uri: str | EnvRef
    warehouse: str | EnvRef | None = None
    table_namespace: str | EnvRef | None = None
    token: EnvRef | None = None
    credential: EnvRef | None = None
    scope: str | EnvRef | None = None
    token_uri: str | EnvRef | None = None
    object_store: ObjectStore | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"token": EnvRef, "credential": EnvRef, "object_store": ObjectStore}

    _plugin = "Iceberg"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkFile(DeadletterSink):
    """Files on a local disk, in a folder for each table and day.

    Attributes:
        output_dir: The folder to write to. Required here or in `DATA_OUTPUT_PATH`.
        format: Parquet, or JSON Lines. Default: `parquet`.
        allow_missing_files: Go on if a table's folder was removed or rolled back. Its rows are not
            sent again. Variable: `DATA_OUTPUT_ALLOW_MISSING_FILES`. Default: `false`.
        version: Refuse to run with any other release of this connector.
    """

    output_dir: str | PathLike[str] | EnvRef | None = None
    format: Literal["parquet", "json"] | EnvRef | None = None
    allow_missing_files: bool | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "File"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkS3(DeadletterSink):
    """Files in an S3 bucket, in a folder for each table and day.

    Attributes:
        s3_bucket: The bucket's name. Required here or in `DATA_OUTPUT_S3_BUCKET`.
        s3_prefix: The folder that holds the tables' folders. Variable: `DATA_OUTPUT_S3_PREFIX`.
        region: The AWS region; that of the environment if unset.
        endpoint_url: The URL of an S3-compatible store.
        max_async_uploads: The most files and parts that are uploaded at once. Variable:
            `DATA_OUTPUT_MAX_ASYNC_UPLOADS`. Default: `16`.
        multipart_part_bytes: A larger file is uploaded in parts of this size. Variable:
            `PARQUET_MULTIPART_PART_BYTES`. Default: `64MiB`.
        allow_missing_files: Go on if a table's folder was removed or rolled back. Its rows are not
            sent again. Variable: `DATA_OUTPUT_ALLOW_MISSING_FILES`. Default: `false`.
        format: Parquet, or JSON Lines. Default: `parquet`.
        version: Refuse to run with any other release of this connector.
    """

    s3_bucket: str | EnvRef | None = None
    s3_prefix: str | EnvRef | None = None
    region: str | EnvRef | None = None
    endpoint_url: str | EnvRef | None = None
    max_async_uploads: int | EnvRef | None = None
    multipart_part_bytes: int | str | EnvRef | None = None
    allow_missing_files: bool | EnvRef | None = None
    format: Literal["parquet", "json"] | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "S3"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkAthena(DeadletterSink):
    """Parquet files in S3, with their tables and partitions in Glue.

    Attributes:
        s3_bucket: The bucket's name. Required here or in `DATA_OUTPUT_S3_BUCKET`.
        s3_prefix: The folder that holds the tables' folders. Variable: `DATA_OUTPUT_S3_PREFIX`.
        glue_database_name: The Glue database, made if need be. Required, unless a `Glue` schema
            sink names it. Variable: `SCHEMA_OUTPUT_GLUE_DATABASE_NAME`.
        athena_workgroup_name: The workgroup that queries the tables, for `doctor` to check.
            Variable: `DATA_OUTPUT_ATHENA_WORKGROUP_NAME`.
        athena_results_s3_bucket: The bucket for its results, for `doctor` to check. Variable:
            `DATA_OUTPUT_ATHENA_RESULTS_S3_BUCKET`.
        region: The AWS region; that of the environment if unset.
        endpoint_url: The URL of an S3-compatible store.
        max_async_uploads: The most files and parts that are uploaded at once. Variable:
            `DATA_OUTPUT_MAX_ASYNC_UPLOADS`. Default: `16`.
        multipart_part_bytes: A larger file is uploaded in parts of this size. Variable:
            `PARQUET_MULTIPART_PART_BYTES`. Default: `64MiB`.
        allow_missing_files: Go on if a table's folder was removed or rolled back. Its rows are not
            sent again. Variable: `DATA_OUTPUT_ALLOW_MISSING_FILES`. Default: `false`.
        glue_max_concurrency: The most calls to Glue that are made at once. Variable:
            `GLUE_MAX_CONCURRENCY`. Default: `2`.
        version: Refuse to run with any other release of this connector.
    """

    s3_bucket: str | EnvRef | None = None
    s3_prefix: str | EnvRef | None = None
    glue_database_name: str | EnvRef | None = None
    athena_workgroup_name: str | EnvRef | None = None
    athena_results_s3_bucket: str | EnvRef | None = None
    region: str | EnvRef | None = None
    endpoint_url: str | EnvRef | None = None
    max_async_uploads: int | EnvRef | None = None
    multipart_part_bytes: int | str | EnvRef | None = None
    allow_missing_files: bool | EnvRef | None = None
    glue_max_concurrency: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "Athena"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkStdout(DataSink):
    """A line of JSON for each row, on standard output.

    Attributes:
        version: Refuse to run with any other release of this connector.
    """

    version: str | EnvRef | None = None

    _plugin = "Stdout"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkPostgres(DataSink):
    """Tables in a PostgreSQL database.

    Attributes:
        host: The server's name or address, or the folder of its socket. Variable: `POSTGRES_HOST`.
            Default: `localhost`.
        port: The server's port. Variable: `POSTGRES_PORT`. Default: `5432`.
        user: The role to log in as. Defaults to the system user's name. Variable: `POSTGRES_USER`.
        password: The role's password. Variable: `POSTGRES_PASSWORD`.
        database: The database. Defaults to the user name. Variable: `POSTGRES_DATABASE`.
        connection_string: A `postgresql://` URI, or `key=value` pairs. The other keys override its
            parts.
        sslmode: Whether to use TLS and check the server. Defaults to `prefer` for loopback and Unix
            sockets, and to `require` for any other host. Variable: `POSTGRES_SSLMODE`.
        schema: The schema for the tables. It is created if need be. Variable: `POSTGRES_SCHEMA`.
            Default: `public`.
        format: The format of COPY. Default: `binary`.
        on_violation: What becomes of a row that a constraint or a trigger refuses. In a mirror it
            always waits. Default: `wait`.
        version: Refuse to run with any other release of this connector.
    """

    host: str | EnvRef | None = None
    port: int | EnvRef | None = None
    user: str | EnvRef | None = None
    password: EnvRef | None = None
    database: str | EnvRef | None = None
    connection_string: EnvRef | None = None
    sslmode: (
        Literal["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] | EnvRef | None
    ) = None
    schema: str | EnvRef | None = None
    format: Literal["binary", "csv"] | EnvRef | None = None
    on_violation: Literal["wait", "deadletter"] | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"password": EnvRef, "connection_string": EnvRef}

    _plugin = "Postgres"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DataSinkSnowflake(DeadletterSink):
    """Tables in Snowflake. It needs the package `adbc-driver-snowflake`.

    Attributes:
        account: The account identifier, such as myorg-myaccount. Required here or in
            `SNOWFLAKE_ACCOUNT`.
        user: The user to log in as. Required here or in `SNOWFLAKE_USER`.
        password: The user's password. A private key outranks it. Variable: `SNOWFLAKE_PASSWORD`.
        private_key_path: The user's RSA key, as PKCS#8 in a PEM file. Variable:
            `SNOWFLAKE_PRIVATE_KEY_PATH`.
        private_key_passphrase: For an encrypted key.
        warehouse: The warehouse that runs the loads. Required here or in `SNOWFLAKE_WAREHOUSE`.
        database: The database to load. It must exist. Required here or in `SNOWFLAKE_DATABASE`.
        schema: The schema for the tables. It is created if need be. Required here or in
            `SNOWFLAKE_SCHEMA`.
        role: The role to use, if not the user's default. Variable: `SNOWFLAKE_ROLE`.
        stage: The internal stage that files pass through. Variable: `SNOWFLAKE_STAGE`. Default:
            `@~`.
        endpoint_url: The server's URL, if the account's own is not the one.
        version: Refuse to run with any other release of this connector.
    """

    account: str | EnvRef | None = None
    user: str | EnvRef | None = None
    password: EnvRef | None = None
    private_key_path: str | PathLike[str] | EnvRef | None = None
    private_key_passphrase: EnvRef | None = None
    warehouse: str | EnvRef | None = None
    database: str | EnvRef | None = None
    schema: str | EnvRef | None = None
    role: str | EnvRef | None = None
    stage: str | EnvRef | None = None
    endpoint_url: str | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"password": EnvRef, "private_key_passphrase": EnvRef}

    _plugin = "Snowflake"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SchemaSinkSkipprLake(SchemaSink):
    """A copy of the SkipprLake data sink, kept equal to it.

    Attributes:
        warehouse: The root of the tables' files, as in `s3://bucket/lake` or `file:///data/lake`.
        catalog_table: The DynamoDB table, or the SQLite file `{warehouse}/{catalog_table}.db`.
        table_namespace: The Iceberg namespace. No two pipelines may share one in the same catalog.
            Default: `default`.
        region: The AWS region of a DynamoDB catalog.
        catalog: `sqlite` if the warehouse is local and no `region` is set, else `dynamodb`.
        object_store: How the tables' files are reached.
        version: Refuse to run with any other release of this connector.
    """

    warehouse: str | EnvRef | None = None
    catalog_table: str | EnvRef | None = None
    table_namespace: str | EnvRef | None = None
    region: str | EnvRef | None = None
    catalog: Literal["sqlite", "dynamodb"] | EnvRef | None = None
    object_store: ObjectStore | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"object_store": ObjectStore}

    _plugin = "SkipprLake"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SchemaSinkAthenaIceberg(SchemaSink):
    """A copy of the AthenaIceberg data sink, kept equal to it.

    Attributes:
        warehouse: The root of the tables' files, as in `s3://bucket/lake`.
        glue_database_name: The Glue database, created if missing. No two pipelines may share one.
        athena_workgroup_name: For tools that query; loading needs none.
        athena_results_s3_bucket: For tools that query; loading needs none.
        region: The AWS region of the Glue catalog.
        catalog_id: The AWS account whose catalog it is, if not the caller's.
        object_store: How the tables' files are reached.
        version: Refuse to run with any other release of this connector.
    """

    warehouse: str | EnvRef | None = None
    glue_database_name: str | EnvRef | None = None
    athena_workgroup_name: str | EnvRef | None = None
    athena_results_s3_bucket: str | EnvRef | None = None
    region: str | EnvRef | None = None
    catalog_id: str | EnvRef | None = None
    object_store: ObjectStore | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"object_store": ObjectStore}

    _plugin = "AthenaIceberg"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SchemaSinkDuckdb(SchemaSink):
    """A copy of the Duckdb data sink, kept equal to it.

    Attributes:
        warehouse: The folder of the tables, as in `file:///data/lake`; not a `.duckdb` file.
        table_namespace: The Iceberg namespace. No two pipelines may share one in the same catalog.
            Default: `default`.
        version: Refuse to run with any other release of this connector.
    """

    warehouse: str | EnvRef | None = None
    table_namespace: str | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "Duckdb"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SchemaSinkIceberg(SchemaSink):
    """A copy of the Iceberg data sink, kept equal to it.

    Attributes:
        uri: The REST catalog's URL, without `/v1`.
        warehouse: The warehouse to ask the catalog for, by its name or URI.
        table_namespace: The Iceberg namespace. No two pipelines may share one in the same catalog.
            Default: `default`.
        token: A bearer token.
        credential: `client_id:client_secret`, traded for a token by OAuth 2.
        scope: The OAuth scope to ask for. Default: `catalog`.
        token_uri: The OAuth token endpoint, if it is not the catalog's own.
        object_store: How the tables' files are reached.
        version: Refuse to run with any other release of this connector.
    """

    uri: str | EnvRef | None = None
    warehouse: str | EnvRef | None = None
    table_namespace: str | EnvRef | None = None
    token: EnvRef | None = None
    credential: EnvRef | None = None
    scope: str | EnvRef | None = None
    token_uri: str | EnvRef | None = None
    object_store: ObjectStore | EnvRef | None = None
    version: str | EnvRef | None = None

    _classes: ClassVar = {"token": EnvRef, "credential": EnvRef, "object_store": ObjectStore}

    _plugin = "Iceberg"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SchemaSinkGlue(SchemaSink):
    """Keeps Glue's tables and partitions in step with an `Athena` or `S3` sink.

    Attributes:
        s3_bucket: Ignored: the data sink's holds.
        s3_prefix: Ignored: the data sink's holds.
        glue_database_name: The Glue database, made if need be. Required here or in
            `SCHEMA_OUTPUT_GLUE_DATABASE_NAME`.
        athena_workgroup_name: Ignored: the data sink's holds.
        athena_results_s3_bucket: Ignored: the data sink's holds.
        region: The catalog's region; the data sink's if unset.
        endpoint_url: Ignored: the data sink's holds.
        max_async_uploads: Ignored: the data sink's holds.
        multipart_part_bytes: Ignored: the data sink's holds.
        allow_missing_files: Ignored: the data sink's holds.
        glue_max_concurrency: The most calls to Glue that are made at once. Variable:
            `GLUE_MAX_CONCURRENCY`. Default: `2`.
        version: Refuse to run with any other release of this connector.
    """

    s3_bucket: str | EnvRef | None = None
    s3_prefix: str | EnvRef | None = None
    glue_database_name: str | EnvRef | None = None
    athena_workgroup_name: str | EnvRef | None = None
    athena_results_s3_bucket: str | EnvRef | None = None
    region: str | EnvRef | None = None
    endpoint_url: str | EnvRef | None = None
    max_async_uploads: int | EnvRef | None = None
    multipart_part_bytes: int | str | EnvRef | None = None
    allow_missing_files: bool | EnvRef | None = None
    glue_max_concurrency: int | EnvRef | None = None
    version: str | EnvRef | None = None

    _plugin = "Glue"
