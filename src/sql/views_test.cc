#include "sql/views.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "sql/database.h"
#include "store/object_store.h"
#include "testing/temp_folder.h"
#include "wal/deadletter_table.h"

namespace skippr::sql {
namespace {

constexpr auto kReals = std::to_array({"NULL", "'NaN'", "'1.5'", "'0.0'", "'-0.0'"});
constexpr auto kTexts = std::to_array({"NULL", "''", "'a'"});
constexpr std::size_t kZero = 3;

struct Row {
  int n = 0;
  /// Indexes of kReals and kTexts.
  std::size_t real = 0;
  std::size_t text = 0;
  std::optional<int> version;
  bool deletes = false;
};

/// Its first column has the name of one that DuckDB adds.
Schema schema_of(bool merges, bool has_version, bool has_deletes) {
  const auto part = [](bool used, MergePart role) { return used ? role : MergePart::kNone; };
  const MergePart key = part(merges, MergePart::kKey);
  Schema schema;
  schema.root.children = {
      {.id = 1, .name = "file_row_number", .type = {Kind::kInt}},
      {.id = 2, .name = "real", .type = {Kind::kDouble}, .merge_part = key},
      {.id = 3, .name = "row", .type = {Kind::kStruct}},
      {.id = 5,
       .name = "version",
       .type = {Kind::kInt},
       .merge_part = part(has_version, MergePart::kVersion)},
      {.id = 6,
       .name = "kind",
       .type = {Kind::kString},
       .merge_part = part(has_deletes, MergePart::kMutation)},
  };
  schema.root.children[2].children = {
      {.id = 4, .name = "text", .type = {Kind::kString}, .merge_part = key}};
  return schema;
}

class ViewsTest : public ::testing::Test {
 protected:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::vector<Row> some_rows(bool with_deletes) {
    std::vector<Row> rows(1 + below(12));
    for (Row& row : rows) {
      row = {++rows_, below(kReals.size()), below(kTexts.size())};
      if (below(4) != 0) row.version = static_cast<int>(below(3)) - 1;
      row.deletes = with_deletes && below(4) == 0;
    }
    return rows;
  }

  std::string copy(const std::string& select, std::string_view options) {
    const auto path = folder_.path() / fmt::format("{}.parquet", ++files_);
    database_.execute(fmt::format("COPY ({}) TO '{}' ({})", select, path.native(), options));
    return file_uri(path);
  }

  /// In one of two shapes.
  std::string write(const std::vector<Row>& rows) {
    std::vector<std::string> values;
    values.reserve(rows.size());
    for (const Row& row : rows) {
      values.push_back(fmt::format("({}, {}::DOUBLE, {{t: {}::VARCHAR}}, {}::INT, '{}')", row.n,
                                   kReals.at(row.real), kTexts.at(row.text),
                                   row.version ? std::to_string(*row.version) : "NULL",
                                   row.deletes ? "delete" : "update"));
    }
    const char* first = below(2) == 0 ? "file_row_number" : "file_index";
    // DuckDB's dictionaries do not tell the zeros apart.
    return copy(fmt::format("FROM (VALUES {}) AS v({}, r, s, v, k)", fmt::join(values, ","), first),
                fmt::format("DICTIONARY_SIZE_LIMIT 0, FIELD_IDS {{{}: 1, r: 2, "
                            "s: {{__duckdb_field_id: 3, t: 4}}, v: 5, k: 6}}",
                            first));
  }

  /// One file of `rows` and of others, which a delete file removes.
  LandedFiles land(std::vector<Row> rows) {
    std::vector<std::size_t> positions;
    for (const Row& row : some_rows(false)) {
      positions.push_back(rows.size());
      rows.push_back(row);
    }
    const std::string uri = write(rows);
    const std::string deletes =
        copy(fmt::format("SELECT '{}' AS file_path, unnest([{}])::BIGINT AS pos "
                         "UNION ALL SELECT 'another', 0",
                         uri, fmt::join(positions, ",")),
             "FORMAT parquet");
    return {.files = {{.uri = uri, .deletes = {deletes}}},
            .field_ids = {{1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}}};
  }

  /// Checks the view of each split of `commits` between lake and WAL. `states` has the table before
  /// each commit, and after the last.
  void check_every_split(const Schema& schema, const std::vector<WalFile>& wal,
                         const std::vector<std::vector<Row>>& states) {
    std::multiset<int> expected;
    for (const Row& row : states.back()) expected.insert(row.n);
    for (std::int64_t split = 0; split < std::ssize(states); ++split) {
      TableView table{"t", visible_schema("t", schema), schema};
      if (split > 0) table.lake = land(states[split]);
      std::ranges::copy_if(wal, std::back_inserter(table.wal),
                           [&](const WalFile& file) { return file.commit > split; });
      database_.execute(select_table(table, {}));
      EXPECT_EQ(database_.schema()->num_fields(), table.schema.root.children.size());
      std::multiset<int> found;
      while (const auto batch = database_.next()) {
        for (const auto n : static_cast<const arrow::Int32Array&>(*batch->column(0))) {
          found.insert(n.value());
        }
      }
      EXPECT_EQ(found, expected) << "with " << split << " commits in the lake";
    }
  }

 private:
  testing::TempFolder folder_;
  Database database_{{.threads = 1}, {}};
  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed)
  int rows_ = 0;
  int files_ = 0;
};

void merge(std::vector<Row>& table, const Row& row, bool has_version) {
  const auto rival = std::ranges::find_if(table, [&](const Row& old) {
    return std::min(old.real, kZero) == std::min(row.real, kZero) && old.text == row.text;
  });
  if (rival != table.end()) {
    if (!row.deletes && has_version && rival->version > row.version) return;
    table.erase(rival);
  }
  if (!row.deletes) table.push_back(row);
}

TEST_F(ViewsTest, MergesAsIfRowsWereAppliedInOrder) {
  for (int round = 0; round < 12; ++round) {
    const bool has_version = (round & 1) != 0;
    const bool has_deletes = (round & 2) != 0;
    SCOPED_TRACE(round);
    std::vector<WalFile> wal;
    std::vector<std::vector<Row>> states(1);
    for (int commit = 1; commit <= 3; ++commit) {
      states.push_back(states.back());
      for (int segment = 0; segment < 2; ++segment) {
        const std::vector<Row> rows = some_rows(has_deletes);
        for (const Row& row : rows) merge(states.back(), row, has_version);
        wal.push_back({write(rows), commit});
      }
    }
    check_every_split(schema_of(true, has_version, has_deletes), wal, states);
  }
}

TEST_F(ViewsTest, ReplacesPartitionsOfAnyKindAmongAppends) {
  const std::vector<std::optional<Replacement>> kinds = {
      std::nullopt, Replacement{{{2}}}, Replacement{{{2}, {4}}}, Replacement{{{2}, {0}, {5}}}};
  const auto partition = [](const Row& row, std::size_t kind) {
    return std::tuple(row.real, kind == 2 ? row.text : 0, kind == 3 ? row.version : 0);
  };
  for (int round = 0; round < 6; ++round) {
    SCOPED_TRACE(round);
    std::vector<WalFile> wal;
    std::vector<std::vector<Row>> states(1);
    for (int commit = 1; commit <= 4; ++commit) {
      const std::size_t kind = below(kinds.size());
      std::vector<Row> kept = states.back();
      std::vector<Row> added;
      for (int segment = 0; segment < 2; ++segment) {
        const std::vector<Row> rows = some_rows(false);
        wal.push_back({write(rows), commit, kinds[kind]});
        added.insert(added.end(), rows.begin(), rows.end());
      }
      for (const Row& row : added) {
        std::erase_if(kept, [&](const Row& old) {
          return kind != 0 && partition(old, kind) == partition(row, kind);
        });
      }
      kept.insert(kept.end(), added.begin(), added.end());
      states.push_back(kept);
    }
    check_every_split(schema_of(false, false, false), wal, states);
  }
}

}  // namespace
}  // namespace skippr::sql
