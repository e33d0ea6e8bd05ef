#pragma once

#include <string>
#include <string_view>

#include "connector/connector.h"
#include "sinks/lake/lake.h"
#include "store/open_store.h"

namespace skippr {

// What the declarations of the Iceberg sinks share. All faults are located config errors.

Option table_namespace_option();

/// The option `key`, which must be fit to name a file or a folder.
std::string folder_name(const Options& options, std::string_view key);

/// The option `warehouse` in one spelling: a local or remote URI with no slash at its end.
std::string warehouse_uri(const Options& options);

/// How to reach `uri`, by the block `object_store`, whose type must suit it. `region` serves if the
/// block names none.
StoreOptions store_access(const Options& options, std::string_view uri, std::string region,
                          const ConnectorContext& context);

/// A Lake whose tables go in `{warehouse}/{space}`. It still lacks its catalog.
Lake lake_at(const std::string& warehouse, const std::string& space, const StoreOptions& access);

}  // namespace skippr
