#pragma once

#include <functional>
#include <memory>

#include <arrow/type_fwd.h>

#include "io/disk.h"
#include "rows/sort/workspace.h"

namespace skippr {

class ExternalSorter;
struct WrittenParquet;

/// One of the files of write_sorted_files(), which may call these on any thread.
struct SortedFile {
  std::function<std::unique_ptr<FileWriter>()> create;
  /// The file may not be finished yet.
  std::function<void(const WrittenParquet&)> on_encoded;
};

/// Writes the rows of `sorter`, which have `columns`, as a Parquet file for each partition, or as
/// several for a very large one. It gives `next_file` the first rows of each, in order and on the
/// calling thread. On return all the files are finished.
void write_sorted_files(ExternalSorter&& sorter, const std::shared_ptr<arrow::Schema>& columns,
                        const Workspace& workspace,
                        const std::function<SortedFile(const arrow::RecordBatch&)>& next_file);

}  // namespace skippr
