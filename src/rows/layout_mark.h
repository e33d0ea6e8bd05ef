// A segment whose rows are of one partition, and sorted, says so in its footer. So the claim goes
// with the file, under its checksum, and is lost if anything writes the rows again.
#pragma once

#include <memory>
#include <string>

#include <arrow/type_fwd.h>

#include "io/projection.h"
#include "rows/row_layout.h"

namespace parquet {
class FileMetaData;
}

namespace skippr {

/// Text that is the same for two layouts only if they split and sort rows alike, such as
/// "3 string;5 date32[day] month;|1 int64;". It is empty if `layout` does neither to rows with
/// `columns`. `match` leads from the ids of both to those of the segments.
std::string layout_mark(const RowLayout& layout, const std::shared_ptr<arrow::Schema>& columns,
                        const FieldMatch& match = {});

/// The columns for a ParquetWriter whose files are to have `mark`.
std::shared_ptr<arrow::Schema> with_layout_mark(const arrow::Schema& columns,
                                                const std::string& mark);

bool has_layout_mark(const parquet::FileMetaData& footer, const std::string& mark);

}  // namespace skippr
