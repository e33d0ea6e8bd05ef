#pragma once

#include <map>
#include <string>

#include "sql/database.h"
#include "sql/views.h"
#include "store/object_store.h"

namespace skippr::sql {

/// The stores of remote folders, by their URIs, each with a slash at its end.
using RemoteFolders = std::map<std::string, ObjectStore*>;

/// Adds those that `table` has files in.
void add_remote_folders(const TableView& table, RemoteFolders& folders);

/// Lets `database`, which must have httpfs, read in these folders with the credentials of their
/// stores. Those apply to no other folder, and SQL cannot list their secret parts.
void grant_remote_access(Database& database, const RemoteFolders& folders);

}  // namespace skippr::sql
