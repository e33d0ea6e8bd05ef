#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "config/option.h"
#include "connector/connector.h"
#include "connector/sink.h"
#include "rows/sort/task_window.h"
#include "sinks/folder/glue/glue_catalog.h"
#include "store/object_store.h"

namespace skippr {

/// A tree of Hive-style folders, with one for each table at its top.
struct Folders {
  std::unique_ptr<ObjectStore> store;
  /// A URI with no slash at its end.
  std::string root;
  /// Under `store`, if that is local.
  Disk* disk = nullptr;
  bool as_json = false;
  bool allow_missing_files = false;
  WindowSize uploads;
  /// Null if nothing describes the files.
  std::unique_ptr<GlueCatalog> catalog;

  // What the sink answers for the members of these names.
  std::vector<std::filesystem::path> local_paths;
  std::vector<std::string> remote_folders;
  std::vector<Sink::Check> further_checks;
};

/// What `File`, `S3` and `Athena` are made of. It appends, and replaces whole tables.
std::unique_ptr<Sink> make_folder_sink(Folders folders, const ConnectorContext& context);

/// The key `format`, for Folders::as_json.
Option format_option();

/// The key for Folders::allow_missing_files.
Option missing_files_option();

}  // namespace skippr
