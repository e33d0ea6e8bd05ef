#pragma once

#include <functional>
#include <string>
#include <vector>

#include "iceberg/table.h"
#include "store/object_store.h"

namespace skippr {

/// The files written for one commit. They are removed with this object, unless that commit has
/// happened or may have.
class PendingFiles {
 public:
  explicit PendingFiles(ObjectStore& store) : store_(store) {}
  PendingFiles(const PendingFiles&) = delete;
  PendingFiles& operator=(const PendingFiles&) = delete;
  ~PendingFiles();

  ObjectStore& store() const { return store_; }

  /// The file need not exist yet. No other attempt may use its name.
  void add(std::string uri);

  /// Runs `attempt`, a call of iceberg::Table's commit() or create() that refers to the files.
  iceberg::Table commit(const std::function<iceberg::Table()>& attempt);

  /// For files that another process will commit.
  void keep() { kept_ = true; }

 private:
  ObjectStore& store_;
  std::vector<std::string> uris_;
  bool kept_ = false;
};

}  // namespace skippr
