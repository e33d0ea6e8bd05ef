#pragma once

#include <string>

#include <arrow/type_fwd.h>

#include "io/descriptor.h"

namespace skippr::sql {

/// Rows as a Parquet file that only this process can open, and that goes when the object does.
class MemoryFile {
 public:
  explicit MemoryFile(const arrow::RecordBatch& rows);

  std::string uri() const;

 private:
  Descriptor fd_;
};

}  // namespace skippr::sql
