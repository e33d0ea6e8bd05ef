#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace skippr::iceberg {

std::string encode_manifest_list(std::span<const ManifestFile> manifests, const Snapshot& snapshot);

/// Reads the manifest list of `snapshot`, in format version 1 or 2.
std::vector<ManifestFile> decode_manifest_list(std::string_view content, const Snapshot& snapshot);

}  // namespace skippr::iceberg
