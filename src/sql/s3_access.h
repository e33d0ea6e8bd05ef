#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sql/database.h"
#include "sql/views.h"

namespace skippr::sql {

inline bool is_remote(std::string_view uri) { return uri.starts_with("s3"); }

/// The stores of folders on S3, by their URIs, each with a slash at its end.
using RemoteFolders = std::map<std::string, ObjectStore*>;

/// Adds those that `table` has files in.
void add_remote_folders(const TableView& table, RemoteFolders& folders);

/// Lets `database`, which must have httpfs, read in these folders with the credentials of their
/// stores. Those apply to no other folder, and SQL cannot list their secret parts.
void grant_s3_access(Database& database, const RemoteFolders& folders);

}  // namespace skippr::sql
