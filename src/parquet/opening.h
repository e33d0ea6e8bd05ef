// What our readers of Parquet share in their use of Arrow's.
#pragma once

#include <memory>
#include <string_view>

#include <arrow/io/type_fwd.h>
#include <arrow/status.h>

#include "base/error.h"

namespace parquet::arrow {
class FileReader;
}

namespace skippr {

/// As check(), with the kind `when_damaged` if the file is at fault.
void check_read(const arrow::Status& status, std::string_view action, ErrorKind when_damaged);

/// It holds a page of each column at a time, and tests the checksums of those that have one.
std::unique_ptr<parquet::arrow::FileReader> open_parquet(
    std::shared_ptr<arrow::io::RandomAccessFile> file, std::string_view action,
    ErrorKind when_damaged);

}  // namespace skippr
