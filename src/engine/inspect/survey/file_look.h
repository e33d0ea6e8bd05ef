#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "decode/formats/json_layout.h"
#include "engine/pipeline.h"

namespace skippr {

/// What the starts of one or more files show.
struct FileLook {
  /// Those of the records, once they are out of any envelope. Empty if none could be read.
  std::set<std::string> columns;
  JsonLayout json;
  /// The fields of the envelope that lie beside the records.
  std::set<std::string> left_out;
  /// The paths of lists that have no element, as in an envelope with no records.
  std::set<std::string> empty_lists;

  /// Whether one table's settings could read both.
  bool reads_like(const FileLook& other) const;

  void add(const FileLook& other);
};

/// A fault in the file is not thrown, and leaves the look empty.
FileLook look_at(const Pipeline& pipeline, const SourceFile& file, const std::stop_token& stop);

}  // namespace skippr
