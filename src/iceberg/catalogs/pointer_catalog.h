#pragma once

#include <optional>
#include <string>

#include "iceberg/catalog.h"
#include "store/object_store.h"

namespace skippr::iceberg {

/// A catalog that holds only the URI of each table's metadata file, and leaves the file to its
/// clients. This class reads and writes the files; a subclass keeps the pointers.
class PointerCatalog : public Catalog {
 public:
  std::optional<TableVersion> load(const TableName& table) final;
  TableVersion commit(const TableName& table, const TableVersion* base, TableMetadata next) final;

 protected:
  explicit PointerCatalog(ObjectStore& store) : store_(store) {}

 private:
  /// Nothing if there is no such table.
  virtual std::optional<std::string> read_pointer(const TableName& table) = 0;

  /// Atomically sets the pointer to `next` if read_pointer() would return `expected`, and says
  /// whether it did. Throws kOutcomeUnknown if it cannot tell.
  virtual bool swap_pointer(const TableName& table, const std::optional<std::string>& expected,
                            const TableVersion& next) = 0;

  ObjectStore& store_;
};

}  // namespace skippr::iceberg
