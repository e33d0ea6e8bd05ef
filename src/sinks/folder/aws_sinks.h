#pragma once

#include "connector/connector.h"

namespace skippr {

/// `S3`: what `File` writes, in a bucket.
Connector s3_sink();

/// `Athena`: the same in Parquet, with its tables and partitions in Glue.
Connector athena_sink();

/// `Glue`: adds that catalog to `S3`, or names the database of `Athena`.
Connector glue_schema_sink();

}  // namespace skippr
