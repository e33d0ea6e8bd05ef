#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/option.h"
#include "connector/connector.h"
#include "connector/sink.h"
#include "sinks/folder/folder_catalog.h"
#include "store/open_store.h"

namespace skippr {

/// A tree of Hive-style folders in any store, with one for each table at its top.
struct Folders {
  /// A URI.
  std::string root;
  /// The sink sets its `disk` and `stop`.
  StoreOptions access;
  bool as_json = false;
  bool allow_missing_files = false;
  /// Null if nothing describes the files.
  std::unique_ptr<FolderCatalog> catalog;
  std::vector<Sink::Check> further_checks;
};

/// The sink of every connector that writes plain files. It appends, and replaces whole tables.
std::unique_ptr<Sink> make_folder_sink(Folders folders, const ConnectorContext& context);

/// The key `format`, for Folders::as_json.
Option format_option();

/// The key for Folders::allow_missing_files.
Option missing_files_option();

/// The keys for StoreOptions::uploads.
std::vector<Option> upload_options();
UploadLimits read_upload_limits(const Options& options, const ConnectorContext& context);

}  // namespace skippr
