#pragma once

// The statements that Skippr runs itself. Everything else is DuckDB's.

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "schema/column_edit.h"

namespace skippr::sql {

struct AlterTable {
  /// A pipeline and its table, or one of the two.
  std::vector<std::string> table;
  ColumnEdit edit;
};

struct PipelineStatement {
  enum class Verb : std::uint8_t { kShow, kEnable, kDisable, kReset, kDrop };

  Verb verb = Verb::kShow;
  std::string pipeline;
  /// RESET and DROP may discard rows that only the WAL has.
  bool force = false;
};

using Statement = std::variant<AlterTable, PipelineStatement>;

/// None unless `sql` begins with one of them. Then it may hold only such statements, with
/// semicolons between them, or else this throws kConfig and names the place.
std::vector<Statement> parse_statements(std::string_view sql);

}  // namespace skippr::sql
