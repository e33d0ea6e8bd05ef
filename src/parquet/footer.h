// Parquet has no checksum for its footer, so we put one in the eight bytes before it, where no
// reader looks. A file that has it also has a zstd checksum in each page. Every reader tests those
// as it decompresses, even one that ignores Parquet's page CRCs, as DuckDB does.
#pragma once

#include <string>

#include <arrow/io/type_fwd.h>

namespace parquet {
class FileMetaData;
}

namespace skippr {

/// All that follows a file's last page.
std::string checksummed_footer(const parquet::FileMetaData& footer);

/// False if the footer is damaged, or has no checksum. Errors call the file `name`.
bool has_intact_footer(arrow::io::RandomAccessFile& file, const std::string& name);

}  // namespace skippr
