#include "engine/stream/unchanged_values.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ingest/row_keys.h"
#include "io/arrow_status.h"
#include "io/projection.h"
#include "rows/take_rows.h"
#include "schema/arrow_schema.h"

namespace skippr {
namespace {

/// The share of the memory limit that the rows of one step should take, and how many they may be.
constexpr std::int64_t kStepShare = 16;
constexpr std::int64_t kLeastStepBytes = 1 << 20;
constexpr std::size_t kFirstStep = 32;
constexpr std::size_t kLongestStep = 16'384;

/// The columns that hold the values of a record's `field`: its own, and any beside that.
std::vector<std::string> columns_for(const std::string& field, const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& column : schema.root.children) {
    if (std::ranges::contains(column.keys, field) || std::ranges::contains(names, column.origin))
      names.push_back(column.name);
  }
  std::erase_if(names,
                [&](const std::string& name) { return !schema.root.child(name)->is_stored(); });
  return names;
}

Rows in_one_batch(std::span<const Rows> batches, Schema schema) {
  // The committer adds those that it fills.
  std::erase_if(schema.root.children, [&](const Field& column) {
    return column.role == Role::kMetadata &&
           batches.front()->GetColumnByName(column.name) == nullptr;
  });
  const auto columns = arrow_schema(next_version({}, schema));
  arrow::RecordBatchVector parts;
  for (const Rows& batch : batches)
    parts.push_back(project(*batch, columns, {FieldMatch::By::kName}));
  return check(arrow::ConcatenateRecordBatches(parts), "join rows");
}

/// Fills some consecutive rows. Each gap takes its value from the latest of them that has its key,
/// or else from a row that is looked up.
class Step {
 public:
  /// `first` is the number of the first row's record. One gap is filled whatever it takes.
  Step(Rows rows, std::int64_t first, std::span<const Unchanged> gaps, const Schema& schema,
       std::int64_t max_bytes)
      : rows_(std::move(rows)),
        first_(first),
        gaps_(gaps),
        schema_(schema),
        room_(gaps.size() > 1 ? max_bytes : INT64_MAX) {}

  /// Null if the values are too large for one step.
  Rows fill(const std::string& table, RowLookup& lookup) && {
    const std::vector<RowKey> keys = keys_of({&rows_, 1}, schema_);
    std::vector<std::int64_t> earlier = find_earlier_rows(keys);
    std::vector<std::int64_t> wanted;
    for (const auto& [gap, row] : std::views::zip(gaps_, earlier)) {
      if (row < 0) wanted.push_back(row_with_old_key(gap));
      for (const std::string& field : gap.fields) {
        if (!columns_.contains(field)) columns_[field] = columns_for(field, schema_);
      }
    }
    const auto found = look_up(table, wanted, lookup);
    if (!found) return nullptr;
    for (auto&& [gap, row] : std::views::zip(gaps_, earlier)) {
      if (row >= 0) continue;
      const auto place = found->places.find(keys[row_with_old_key(gap)].key);
      if (place == found->places.end()) throw lacking(table, gap, lookup.is_possible());
      row = rows_->num_rows() + place->second;
    }
    for (const auto& [name, places] : trace_values(earlier)) {
      if (!gather(name, places, found->batches)) return nullptr;
    }
    return rows_;
  }

 private:
  std::int64_t row_of(const Unchanged& gap) const { return gap.record - first_; }
  std::int64_t row_with_old_key(const Unchanged& gap) const {
    return row_of(gap) - (gap.has_moved ? 1 : 0);
  }

  /// For each gap, the row here that it replaces, or -1.
  std::vector<std::int64_t> find_earlier_rows(const std::vector<RowKey>& keys) const {
    std::unordered_map<std::string_view, std::int64_t> latest;
    std::vector<std::int64_t> earlier;
    std::int64_t row = 0;
    for (const Unchanged& gap : gaps_) {
      for (; row < row_of(gap); ++row) {
        if (!keys[row].deletes) latest[keys[row].key] = row;
      }
      const auto found = latest.find(keys[row_with_old_key(gap)].key);
      earlier.push_back(found == latest.end() ? -1 : found->second);
    }
    return earlier;
  }

  std::optional<RowLookup::Found> look_up(const std::string& table,
                                          const std::vector<std::int64_t>& wanted,
                                          RowLookup& lookup) const {
    if (wanted.empty()) return RowLookup::Found();
    const std::set<std::string> names(std::from_range,
                                      columns_ | std::views::values | std::views::join);
    Schema columns = schema_;
    std::erase_if(columns.root.children, [&](const Field& column) {
      return !has_merge_part(column) && !names.contains(column.name);
    });
    return lookup.lookup(table, take_rows(in_one_batch({&rows_, 1}, columns), wanted), columns,
                         room_);
  }

  /// For each column with gaps, where each row's value is: here, or after that among those found.
  std::map<std::string, std::vector<std::int64_t>> trace_values(
      const std::vector<std::int64_t>& earlier) const {
    std::map<std::string, std::vector<std::int64_t>> origins;
    for (const auto& [gap, row] : std::views::zip(gaps_, earlier)) {
      for (const std::string& field : gap.fields) {
        for (const std::string& name : columns_.at(field)) {
          std::vector<std::int64_t>& places = origins[name];
          if (places.empty()) places.assign_range(std::views::iota(0L, rows_->num_rows()));
          places[row_of(gap)] = row < rows_->num_rows() ? places[row] : row;
        }
      }
    }
    return origins;
  }

  /// False if there is no room.
  bool gather(const std::string& name, const std::vector<std::int64_t>& places,
              std::span<const Rows> found) {
    constexpr std::string_view kAction = "fill in unchanged values";
    const int index = rows_->schema()->GetFieldIndex(name);
    const auto own = arrow::schema({rows_->schema()->field(index)});
    arrow::ArrayVector parts{rows_->column(index)};
    for (const Rows& batch : found)
      parts.push_back(project(*batch, own, {FieldMatch::By::kName})->column(0));
    const auto values = check(arrow::Concatenate(parts), kAction);
    // One value may be wanted many times.
    for (const Unchanged& gap : gaps_) {
      room_ -=
          check(arrow::util::ReferencedBufferSize(*values->Slice(places[row_of(gap)], 1)), kAction);
    }
    if (room_ < 0) return false;
    rows_ = check(rows_->SetColumn(index, own->field(0), take_rows(values, places)), kAction);
    return true;
  }

  static Error lacking(const std::string& table, const Unchanged& gap, bool could_look) {
    return {ErrorKind::kSource,
            fmt::format("a change to {} leaves out {}, and {}", table, fmt::join(gap.fields, ", "),
                        could_look ? "the table has no row to take that from"
                                   : "the sink cannot be read to look that up"),
            "To go on with null there, list those fields under drop_fields for one run. Then have "
            "the source send its rows again."};
  }

  Rows rows_;
  std::int64_t first_;
  std::span<const Unchanged> gaps_;
  const Schema& schema_;
  std::int64_t room_;
  /// By field.
  std::map<std::string, std::vector<std::string>> columns_;
};

}  // namespace

UnchangedValues::UnchangedValues(const Pipeline& pipeline, Committer& committer)
    : committer_(committer),
      lookup_(pipeline, committer),
      step_bytes_(std::max(pipeline.settings.memory_limit / kStepShare, kLeastStepBytes)) {}

void UnchangedValues::fill_and_add(DecodedChunk decoded, std::span<const Unchanged> unchanged,
                                   const SourceFile& file, const Chunk& chunk) {
  const std::string& table = file.stream;
  const std::vector<Rows> batches = std::exchange(decoded.tables.at(table).batches, {});
  // The chunk's schema and counts go first.
  committer_.add(std::move(decoded), file, chunk);
  const std::shared_ptr<const Schema> schema = committer_.schemas()->at(table);
  const Rows rows = in_one_batch(batches, *schema);

  std::size_t& step = steps_.try_emplace(table, kFirstStep).first->second;
  for (std::int64_t first = 0; !unchanged.empty();) {
    const std::span gaps = unchanged.first(std::min(step, unchanged.size()));
    const std::int64_t end =
        gaps.size() == unchanged.size() ? rows->num_rows() : gaps.back().record + 1;
    const Rows filled = Step(take_rows(rows, {std::from_range, std::views::iota(first, end)}),
                             first, gaps, *schema, 2 * step_bytes_)
                            .fill(table, lookup_);
    if (!filled) {
      step = std::max<std::size_t>(gaps.size() / 8, 1);
      continue;
    }
    const std::int64_t bytes = arrow::util::TotalBufferSize(*filled);
    step = std::clamp<std::size_t>(step_bytes_ * gaps.size() / (bytes + 1), 1,
                                   std::min(step * 8, kLongestStep));
    unchanged = unchanged.subspan(gaps.size());

    DecodedChunk part;
    part.tables[table] = {.base = schema, .schema = schema, .batches = {filled}};
    committer_.add(std::move(part), file, {});
    first = end;
  }
}

}  // namespace skippr
