#include "engine/inspect/compare/row_names.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "io/arrow_text.h"

namespace skippr {
namespace {

/// A longer value is cut.
constexpr std::size_t kMaxValueLength = 200;

using Cells = std::map<std::string, std::uint64_t>;

/// The rows that one side has of one key.
struct Sightings {
  decltype(NamedRow::key) key;
  /// By RowDigest::values.
  std::map<std::uint64_t, std::pair<std::int64_t, Cells>> versions;
};

using Side = std::map<std::uint64_t, Sightings>;

/// The column that keeps the text of the values that `name` cannot hold, or null.
std::shared_ptr<arrow::Array> misfits_of(const arrow::RecordBatch& rows, std::string name) {
  std::shared_ptr<arrow::Array> misfits;
  while (auto longer = rows.GetColumnByName(name += "_string")) misfits = std::move(longer);
  return misfits;
}

decltype(NamedRow::key) read_key(const RowHasher& hasher, const arrow::RecordBatch& rows,
                                 std::int64_t row) {
  std::vector<std::string> names;
  for (const Path& part : hasher.key()) names.push_back(part.front());
  if (names.empty()) names = rows.schema()->field_names();
  decltype(NamedRow::key) key;
  for (const std::string& name : names) {
    if (!hasher.compares(name)) continue;
    auto& value = key.emplace_back(name, std::nullopt).second;
    auto column = rows.GetColumnByName(name);
    if (!hasher.key().empty() && column && column->IsNull(row)) column = misfits_of(rows, name);
    if (column && column->IsValid(row))
      value = abbreviate(value_text(*column, row), kMaxValueLength);
  }
  return key;
}

void record(const RowHasher& hasher, const HashedRows& batch, Side& side) {
  for (const auto& [row, digest] : std::views::enumerate(batch.digests)) {
    Sightings& seen = side[digest.key];
    if (seen.key.empty()) seen.key = read_key(hasher, *batch.rows, row);
    auto& [count, cells] = seen.versions[digest.values];
    if (count++ == 0) cells = hasher.cells(*batch.rows, row);
  }
}

/// A row that `one` has more often than `other`, or null.
const Cells* find_surplus(const Sightings& one, const Sightings& other) {
  for (const auto& [values, version] : one.versions) {
    const auto same = other.versions.find(values);
    if (same == other.versions.end() || same->second.first < version.first) return &version.second;
  }
  return nullptr;
}

NamedRow describe(const Sightings& source, const Sightings& mirror) {
  const Cells* right = find_surplus(source, mirror);
  const Cells* wrong = find_surplus(mirror, source);
  if (right == nullptr) return {RowFinding::kExtra, mirror.key};
  if (wrong == nullptr) return {RowFinding::kMissing, source.key};
  Cells differing;
  std::ranges::set_symmetric_difference(*right, *wrong, std::inserter(differing, differing.end()));
  return {RowFinding::kChanged, source.key, {std::from_range, differing | std::views::keys}};
}

/// Shorter values first, which puts whole numbers in order.
auto sort_key(const NamedRow& row) {
  std::vector<std::pair<std::size_t, std::string>> values;
  values.reserve(row.key.size());
  for (const auto& [name, value] : row.key) {
    values.emplace_back(value ? value->size() : 0, value.value_or(""));
  }
  return std::pair(row.finding, std::move(values));
}

}  // namespace

std::vector<NamedRow> name_rows(PairedTable& pair, WrongRows wrong) {
  if (wrong.keys.empty()) return {};
  wrong.keys.resize(std::min(wrong.keys.size(), kMostNamed));
  Side source;
  Side mirror;
  const auto into = [&](Side& side) {
    return [&](const HashedRows& rows) { record(pair.hasher(), rows, side); };
  };
  read_both(
      pair.pipeline().runtime.stop, [&] { pair.reread_source(wrong, into(source)); },
      [&](const std::stop_token& stop) { pair.reread_mirror(wrong, stop, into(mirror)); });
  std::vector<NamedRow> rows;
  for (const std::uint64_t key : wrong.keys) {
    rows.push_back(describe(source[key], mirror[key]));
  }
  std::ranges::sort(rows, {}, sort_key);
  return rows;
}

}  // namespace skippr
