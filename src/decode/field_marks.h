// No column shows what `drop_fields` took out, or what a `json` column holds. So a record carries a
// mark for each, as a key of its own, and its table keeps the marks in Field::dropped. They tell a
// misspelt name from one that today's records merely lack.
#pragma once

#include <string>
#include <string_view>

namespace skippr::field_mark {

/// Followed by a path that was dropped from some record.
inline constexpr std::string_view kDropped = "›dropped ";
/// Followed by a path that some record kept, and that is nearly one to drop.
inline constexpr std::string_view kKept = "›kept ";

inline std::string make(std::string_view kind, std::string_view dotted) {
  return std::string(kind).append(dotted);
}

inline bool is_mark(std::string_view key) {
  return key.starts_with(kDropped) || key.starts_with(kKept);
}

}  // namespace skippr::field_mark
