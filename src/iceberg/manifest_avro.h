#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/schema.h"

namespace skippr::iceberg {

/// A data manifest. `spec_id` must name a partition spec with no fields.
std::string encode_manifest(std::span<const ManifestEntry> entries, const Schema& schema,
                            std::int32_t spec_id);

/// The entries of a manifest of format version 1 or 2, without their partition values. They inherit
/// from `manifest`, its row in the manifest list, and are checked against that row's counts.
std::vector<ManifestEntry> decode_manifest(std::string_view content, const ManifestFile& manifest);

}  // namespace skippr::iceberg
