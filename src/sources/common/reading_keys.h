// The keys that say how to read a file, which a source and each entry of its `tables` may have.
#pragma once

#include <vector>

#include "config/options.h"
#include "decode/input/file_reader.h"

namespace skippr {

struct Reading : ReadOptions {
  /// `format` has named an archive, so that of its members is detected.
  bool is_archive = false;
};

/// None has a default, so that what is unset can be inherited or detected.
std::vector<Option> reading_keys(bool with_archives);

/// `base`, with whatever `options` sets.
Reading overlay_reading(Reading base, const Options& options);

}  // namespace skippr
