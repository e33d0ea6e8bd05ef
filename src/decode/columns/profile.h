#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/string_map.h"
#include "decode/columns/cell_tally.h"
#include "decode/values/node.h"
#include "schema/schema.h"

namespace skippr {

struct InferenceRules {
  /// What the source's options say of numbers and dates.
  Spelling spelling;
  /// Try other spellings too. It takes a sample to rule any out, so one value never does.
  bool guess_spellings = false;
  /// A table's members past this many are not tracked.
  std::size_t max_columns = SIZE_MAX;
};

/// What has been seen at one place in a run of records, and the field that suits it. It only
/// chooses types: whatever does not fit them is for evolution to place, record by record.
class Profile {
 public:
  /// `rules` must outlive the profile.
  explicit Profile(const InferenceRules& rules, bool is_table = false)
      : rules_(&rules), is_table_(is_table) {}

  /// No object in `value` may repeat a key.
  void observe(const Node& value);

  /// Gives `field` its type and children. Says in `warnings` which columns below `path` stay text
  /// against appearances.
  void infer(Field& field, const std::string& path, std::vector<std::string>& warnings) const;

 private:
  void observe_scalar(const Node& value);
  void observe_object(const Node& object);
  void observe_elements(const Node& container);
  Profile* member_for(std::string_view key);
  Profile& add_child(std::string_view key);
  void infer_scalar(Field& field, bool among_decimal_commas, const std::string& path,
                    std::vector<std::string>& warnings) const;

  const InferenceRules* rules_;
  bool is_table_;
  bool is_element_ = false;
  std::string key_;
  /// The first value's type, widened by later ones. CSV cells are tallied apart.
  Field first_;
  CellTally cells_;
  std::int64_t plain_strings_ = 0;
  std::int64_t temporal_strings_ = 0;

  std::vector<Profile> children_;
  StringMap<std::size_t> by_key_;
  StringMap<std::size_t> by_name_;
  /// Counts the objects seen here; a member keeps the count at which it was last present.
  std::int64_t objects_ = 0;
  std::int64_t present_in_ = 0;
};

}  // namespace skippr
