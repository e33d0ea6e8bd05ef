#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/kafka/connect_type.h"
#include "sources/kafka/stored_text.h"

namespace skippr::kafka {

/// For most types of array, Debezium has no placeholder, and sends null for a value that Postgres
/// did not log. Only a large value goes unlogged, so this notes which of those fields have had one.
class NullArrays {
 public:
  NullArrays(const Intake& intake, const std::string& stream) : large_(intake, "large", stream) {}

  /// `row` is a struct, and may be null.
  void follow(const ConnectType* row);

  void note(const Node& row);

  /// A field that is null in `row`, but may have kept a large value.
  std::optional<std::string> find_doubtful(const Node& row) const;

  void add_to(Positions& positions) { large_.add_to(positions); }

 private:
  bool was_large(const std::string& field) const;

  std::vector<std::string> fields_;
  /// Each name is followed by a line break.
  StoredText large_;
};

}  // namespace skippr::kafka
