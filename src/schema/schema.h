#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "schema/type.h"

namespace skippr {

/// An object with more distinct keys than this is a dictionary in disguise, not a struct.
inline constexpr std::size_t kMaxStructMembers = 1000;

/// How an earlier file settled a column's cells, for a later one that cannot and is written alike.
struct Precedent {
  /// 0 if the file had none.
  char delimiter = 0;
  /// The decimal mark, or what comes first in a date: 'd' or 'm'.
  char reading = 0;
  /// These describe dates: see Notation::padding.
  char separator = 0;
  char year_digits = 0;
  char padding = 0;

  auto operator<=>(const Precedent&) const = default;
};

/// How a column's values are written in the source, where that is not the ISO or JSON way.
struct Spelling {
  /// '.' or ',' lets the other mark, a space or an apostrophe separate thousands.
  char decimal_separator = 0;
  /// In strftime's notation.
  std::string date_format;
  /// If not negative, numbers count from the epoch in units of 10^this microseconds.
  int epoch_exponent = -1;
  /// The currency's sign or the percent sign that its numbers come with.
  std::string unit;
  /// Sorted. They serve only where the first two members, which the user gives, do not.
  std::vector<Precedent> precedents;
  /// The source's key for want of which the column became text, when it came after the sample.
  std::string wanted_key;

  void add(const Precedent& precedent);

  bool operator==(const Spelling&) const = default;
};

enum class Role : std::uint8_t {
  kValue,     ///< Holds what arrives under its keys.
  kSibling,   ///< Holds the values of its own type that do not fit its origin.
  kExact,     ///< Holds the source text of fractions that its origin had to round.
  kMetadata,  ///< Filled by the engine.
};

/// What the config says of a column. It is applied at the start of each run, never stored.
enum class Binding : std::uint8_t {
  kFree,      ///< May widen and gain siblings.
  kKey,       ///< A key, version or partition column: a value that does not fit is a deadletter.
  kDeclared,  ///< The same, with a type from `columns`.
};

/// What a column does in a table that merges by key. A table merges if it has a kKey.
enum class MergePart : std::uint8_t {
  kNone,
  kKey,       ///< A part of the primary key.
  kVersion,   ///< Of the rows with one key, the one with its highest value wins.
  kMutation,  ///< Says whether the row deletes its key. Only the WAL has this column.
};

/// A column, or a part of one.
struct Field {
  /// Identifies the field in Parquet files for good. It is 0 until the field is first stored.
  int id = 0;
  std::string name;
  Type type;
  /// A struct's members, a list's element, or a map's key and value.
  std::vector<Field> children;

  /// The source keys that lead here, first seen first.
  std::vector<std::string> keys;
  /// After a rename or a merge, the column names whose keys also lead here.
  std::vector<std::string> aliases;
  /// In a struct, the names and keys of dropped members. Keys that would give one are ignored.
  std::vector<std::string> dropped;
  Role role = Role::kValue;
  MergePart merge_part = MergePart::kNone;
  /// For a sibling or an exact column, the name of the member beside it that it serves.
  std::string origin;
  Spelling spelling;
  /// It can never widen to double: it has held a long that no double equals, or partitions a table.
  bool beyond_double = false;
  /// ALTER TABLE chose its type. It converts values as a declared column does, and never widens.
  bool fixed = false;
  /// Its source declares these strings to be UUIDs, so a sink may store them as such.
  bool is_uuid = false;
  /// It was made for durations, and holds them as seconds. Any other takes their counts of units.
  bool in_seconds = false;
  /// It has had only nulls, and is a string just so that files can hold the list around it. Its
  /// first value gives it a type.
  bool is_placeholder = false;
  Binding binding = Binding::kFree;

  bool operator==(const Field&) const = default;

  const Field* child(std::string_view child_name) const;
  Field* child(std::string_view child_name);

  /// Its type, or none if it is a placeholder.
  Type known_type() const { return is_placeholder ? Type() : type; }

  /// Whether files have a column for it. Parquet cannot hold a field with no typed leaf.
  bool is_stored() const;

  /// The scalar and untyped fields at or below this one.
  std::size_t leaf_count() const;
};

/// One version of a table's columns.
struct Schema {
  /// Counts from 1; 0 has never been stored.
  int version = 0;
  /// The highest field id given out so far.
  int last_id = 0;
  Field root{.type = {Kind::kStruct}};

  bool operator==(const Schema&) const = default;
};

/// By table name. A published Schema never changes, so equal pointers mean equal schemas.
using Schemas = std::map<std::string, std::shared_ptr<const Schema>, std::less<>>;

/// `draft` as the version that follows `stored`: fields keep the ids that they have there, and
/// newly stored ones get fresh ids. The version moves only if something else differs.
Schema next_version(const Schema& stored, const Schema& draft);

/// "long", "list<string>", "map<string, double>", "struct"
std::string describe_type(const Field& field);

/// "station" and "name" give "station.name"; an empty `parent` is the table.
std::string join_path(std::string_view parent, std::string_view name);

}  // namespace skippr
