#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "connector/connector.h"
#include "sinks/lake/lake.h"

namespace skippr {

// What the declarations of the Iceberg sinks share. All faults are located config errors.

Option object_store_option();
Option table_namespace_option();

/// The option `key`, which must be fit to name a file or a folder.
std::string folder_name(const Options& options, std::string_view key);

/// The option `warehouse` in one spelling: a `file:///` or `s3://` URI with no slash at its end.
std::string warehouse_uri(const Options& options);

bool is_local(std::string_view uri);

/// The store that `object_store` describes, which must be of the kind that `local` says. `region`
/// serves S3 if the store names none.
std::unique_ptr<ObjectStore> make_store(const Options& options, bool local, std::string region,
                                        const ConnectorContext& context);

/// A Lake whose tables go in `{warehouse}/{space}`. It still lacks its catalog.
Lake lake_at(const std::string& warehouse, const std::string& space,
             std::unique_ptr<ObjectStore> store);

}  // namespace skippr
