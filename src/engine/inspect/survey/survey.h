// Looks at the files of a new pipeline, and gives its config the tables that they call for.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "config/config.h"
#include "engine/runtime.h"

namespace skippr {

struct SurveyedTable {
  std::string name;
  /// Members and sheets count each.
  std::size_t files = 0;
  /// Empty if it needs no entry in `tables`.
  std::vector<std::string> globs;
  /// The keys that were set for it, and their values.
  std::vector<std::pair<std::string, std::string>> keys;
  /// The fields that its `record_field_path` leaves out.
  std::vector<std::string> left_out;
};

struct Survey {
  /// Those that a sync would feed, by name.
  std::vector<SurveyedTable> tables;
  /// Why it would refuse files, as far as the starts of those that were opened show.
  std::vector<Error> failures;
  std::size_t unopened_files = 0;
};

/// Sets `tables` on `source`, which is the pipeline's source of files, and `namespaces` on the
/// pipeline, if they are needed. It writes nothing, and logs which files are skipped.
Survey survey_files(Config& config, const std::string& pipeline, const std::string& source,
                    const Runtime& runtime);

}  // namespace skippr
