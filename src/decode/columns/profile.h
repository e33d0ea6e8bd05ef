#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/string_map.h"
#include "decode/columns/cell_tally.h"
#include "decode/columns/type_tally.h"
#include "decode/values/node.h"
#include "schema/schema.h"

namespace skippr {

/// The key of an XML element's own text, where it has attributes or children.
inline constexpr std::string_view kTextKey = "value";

struct InferenceRules {
  /// What the source's options say of numbers and dates.
  Spelling spelling;
  /// A table's members past this many are not tracked.
  std::size_t max_columns = SIZE_MAX;
};

/// What has been seen at one place in a run of records, and the field that suits it, whatever their
/// order. It only chooses types: whatever does not fit them is for evolution to place.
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
  /// The commonest gets the column. In a tie the first does.
  enum class Shape : std::uint8_t { kStruct, kList, kMap, kScalar };

  struct Frequency {
    /// Without `{}`, `[]` and blanks.
    std::int64_t filled = 0;
    bool is_seen = false;

    auto operator<=>(const Frequency&) const = default;
  };

  void count(Shape shape, bool is_filled);
  void observe_scalar(const Node& value);
  void observe_object(const Node& object);
  void observe_elements(const Node& container, std::vector<Profile>& parts);
  Profile* member_for(std::string_view key, std::size_t likeliest);
  Profile& add_child(std::vector<Profile>& children, std::string_view key);
  void infer_one(Field& field, const std::string& path, std::vector<std::string>& warnings) const;
  void infer_children(const std::vector<Profile>& children, Field& field, const std::string& path,
                      std::vector<std::string>& warnings) const;
  void infer_scalar(Field& field, const std::string& path,
                    std::vector<std::string>& warnings) const;

  const InferenceRules* rules_;
  bool is_table_;
  bool is_element_ = false;
  std::string key_;
  std::array<Frequency, 4> shapes_{};
  /// Values that may repeat have, and are tallied here one by one.
  bool repeats_ = false;
  bool is_xml_ = false;
  bool has_mixed_list_ = false;
  bool has_too_many_keys_ = false;

  TypeTally scalars_;
  /// JSON strings such as "12.5", which are numbers only among numbers.
  TypeTally quoted_numbers_;
  std::optional<CellTally> cells_;
  bool are_uuids_ = true;
  bool has_durations_ = false;

  std::vector<Profile> members_;
  std::vector<Profile> list_parts_;
  std::vector<Profile> map_parts_;
  StringMap<std::size_t> by_key_;
  StringMap<std::size_t> by_name_;
  /// Counts the objects seen here; a member keeps the count at which it was last present.
  std::int64_t objects_ = 0;
  std::int64_t present_in_ = 0;
};

}  // namespace skippr
