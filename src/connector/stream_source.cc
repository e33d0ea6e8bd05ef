#include "connector/stream_source.h"

#include <algorithm>
#include <iterator>

#include "schema/names.h"

namespace skippr {

std::vector<Option> with_source_options(std::vector<Option> own) {
  using enum OptionType;
  const std::vector<Option> shared = {
      {.name = "namespace", .help = "The one table that all records go to."},
      {.name = "batch_size_bytes",
       .type = kByteSize,
       .help = "Commit after this much data, unless the pipeline sets `buffer_threshold_bytes`.",
       .min = 1},
      {.name = "batch_size_seconds",
       .type = kInteger,
       .help = "Commit this often, unless the pipeline sets `buffer_threshold_seconds`.",
       .min = 0,
       .max = 31'536'000},
  };
  std::ranges::copy(shared, std::back_inserter(own));
  return own;
}

std::string single_stream(const Options& options) {
  std::string name = table_name(options.optional_text("namespace").value_or(""));
  if (options.has("namespace") && (name.empty() || name.size() > kMaxTableNameBytes)) {
    options.reject("namespace", "this cannot name a table",
                   "Use letters, digits and underscores, 200 at most.");
  }
  return name;
}

}  // namespace skippr
