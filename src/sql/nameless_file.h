#pragma once

#include <memory>
#include <string>

#include <arrow/type_fwd.h>

#include "io/descriptor.h"
#include "io/disk.h"

namespace skippr::sql {

/// A file that only this process can open, and that goes when the object or the process does.
class NamelessFile {
 public:
  /// An empty one, on the disk of the system's temporary folder.
  NamelessFile();

  /// Rows as Parquet, in memory.
  explicit NamelessFile(const arrow::RecordBatch& rows);

  /// It must not outlive the file.
  std::unique_ptr<FileWriter> writer() const;

  std::string uri() const;

 private:
  Descriptor fd_;
};

}  // namespace skippr::sql
