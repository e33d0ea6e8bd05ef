// What `verify --source` finds. docs/guarantees.md describes it for users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace skippr {

/// How many rows, and how many files, are named for each table.
inline constexpr std::size_t kMostNamed = 100;

enum class RowFinding : std::uint8_t { kChanged, kMissing, kExtra };

struct NamedRow {
  RowFinding finding = RowFinding::kChanged;
  /// Columns and their values. In a table with no key, all of them.
  std::vector<std::pair<std::string, std::optional<std::string>>> key;
  /// Those that differ, in a changed row.
  std::vector<std::string> columns;
};

enum class FileFinding : std::uint8_t { kDiffers, kNotLoaded, kModified, kUnreadable, kGone };

struct NamedFile {
  std::string path;
  FileFinding finding = FileFinding::kDiffers;
};

struct ComparedRows {
  std::int64_t equal = 0;
  /// Changed in the source since the last sync, in a way that the next will follow.
  std::int64_t behind = 0;
  /// In the source, and rightly not in the table.
  std::int64_t deadlettered = 0;
  /// Those that nothing can be said of. The notes say why.
  std::int64_t unchecked = 0;
  std::int64_t changed = 0;
  std::int64_t missing = 0;
  std::int64_t extra = 0;

  std::int64_t wrong() const { return changed + missing + extra; }
};

enum class TableVerdict : std::uint8_t {
  kEqual,
  kDiffers,
  kUnchecked,
  kLeftOver,  ///< The config no longer feeds the table.
};

/// The least that would make a table equal to its source, in the order that a repair tries them.
enum class Cure : std::uint8_t { kNone, kSync, kRows, kReload };

struct ComparedTable {
  std::string name;
  TableVerdict verdict = TableVerdict::kEqual;
  ComparedRows counts;
  std::vector<NamedRow> rows;
  std::vector<NamedFile> files;
  std::vector<std::string> missing_columns;
  std::vector<std::string> extra_columns;
  std::vector<std::string> retyped_columns;
  /// What was not checked, and why.
  std::vector<std::string> notes;
  /// Each fails the verification.
  std::vector<Error> faults;
  Cure cure = Cure::kNone;
  /// The ids of the files that Cure::kRows would load again.
  std::set<std::int64_t> wrong_files;

  /// Adds a fault that `least` would mend. A sync comes before any other cure.
  void differs(std::string message, std::string hint, Cure least);

  /// The same for the wrong rows among `counts`, if there are any.
  void count_wrong_rows(Cure least, std::string hint = kRepairHint);

  void cannot_check(const Error& cause);

  /// Takes missing rows for deadletters if the sink has `rejected` just as many. If it has
  /// rejected more, they cannot be told from lost ones.
  void allow_for_rejected(std::int64_t rejected);

  static constexpr const char* kRepairHint = "Run `skipprd verify --source --repair`.";
  static constexpr const char* kSyncHint = "Run `skipprd sync --once`.";
};

/// As the JSON spells them.
std::string_view name_of(RowFinding finding);
std::string_view name_of(FileFinding finding);
std::string_view name_of(TableVerdict verdict);

}  // namespace skippr
