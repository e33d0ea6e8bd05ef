#pragma once

#include <cstdint>
#include <span>

#include "iceberg/data_file.h"
#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace skippr::iceberg {

struct FileTotals {
  std::int64_t files = 0;
  std::int64_t records = 0;
  std::int64_t bytes = 0;

  void add(const DataFile& file) {
    ++files;
    records += file.record_count;
    bytes += file.size_bytes;
  }
};

/// The standard entries for a snapshot of `manifests` that adds and removes these data files. A
/// total that neither they nor `parent` give is left out. The first snapshot has a null parent.
Properties summarize(std::span<const ManifestFile> manifests, const Snapshot* parent,
                     const FileTotals& added, const FileTotals& removed);

}  // namespace skippr::iceberg
