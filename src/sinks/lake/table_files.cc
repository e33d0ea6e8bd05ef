#include "sinks/lake/table_files.h"

#include <algorithm>

#include "base/error.h"

namespace skippr {

std::vector<iceberg::DataFile> readable_files(const iceberg::Table& table) {
  auto files = table.data_files();
  const auto is_parquet = [](const iceberg::DataFile& file) { return file.format == "PARQUET"; };
  if (table.has_delete_files() || !std::ranges::all_of(files, is_parquet)) {
    throw Error(ErrorKind::kConfig,
                "another engine has added delete files or files other than Parquet, which this "
                "release cannot read",
                "Have that engine rewrite the table's data files.");
  }
  std::ranges::sort(files, {}, &iceberg::DataFile::path);
  return files;
}

}  // namespace skippr
