#include "engine/ingest/commit_splitting.h"

#include <deque>
#include <ranges>
#include <utility>

#include <arrow/record_batch.h>

#include "parquet/writer.h"
#include "rows/layout_mark.h"
#include "rows/sort/external_sorter.h"
#include "rows/sort/sorted_files.h"
#include "schema/arrow_schema.h"
#include "wal/deadletter_table.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// Of source data. A delivery would join few commits of this size.
constexpr std::int64_t kLargeCommitBytes = 512 << 20;
constexpr std::int64_t kSmallSegmentBytes = 1 << 20;

/// Rows are written in one piece for each partition of each run, which costs by the column.
constexpr std::size_t kMaxSplitLeaves = 512;
/// Sorting spells out every null, so a wide table is given to it in slices.
constexpr std::int64_t kMaxSliceValues = 1 << 20;

/// Whether the outcome of a table's rows depends on their order.
bool has_changes(const Schema& schema) {
  return has_merge_part(schema.root) || is_change_log(schema) ||
         schema.root.child(change_column::kMutation) != nullptr;
}

class LayoutSplitter final : public SegmentSplitter {
 public:
  /// The layout's mark for the table under `schema`, or nothing if its rows must stay as they are.
  static std::string mark_for(const Pipeline& pipeline, const std::string& table,
                              const Schema& schema) {
    const RowLayout layout = resolve_layout(schema, table, pipeline.rules);
    if (layout.empty() || has_changes(schema) || schema.root.leaf_count() > kMaxSplitLeaves)
      return "";
    return layout_mark(layout, arrow_schema(schema));
  }

  LayoutSplitter(const Pipeline& pipeline, ThreadPool& pool, std::string table,
                 const Schema& schema)
      : pipeline_(pipeline),
        workspace_{&pool, pipeline.settings.memory_limit, pipeline.folder.root(),
                   pipeline.runtime.stop},
        table_(std::move(table)),
        mark_(mark_for(pipeline, table_, schema)),
        max_leaves_((2 * schema.root.leaf_count()) + kSpareLeaves),
        sorter_(resolve_layout(schema, table_, pipeline.rules), workspace_.memory_limit,
                workspace_.spill_folder, workspace_.stop) {}

  bool can_take(const Schema& schema) const override {
    return schema.root.leaf_count() <= max_leaves_ && mark_for(pipeline_, table_, schema) == mark_;
  }

  void add(const arrow::RecordBatch& rows) override {
    columns_ = rows.schema();
    const std::int64_t slice = 2 * kMaxSliceValues / static_cast<std::int64_t>(max_leaves_);
    for (std::int64_t first = 0; first < rows.num_rows(); first += slice) {
      sorter_.add(*rows.Slice(first, slice));
    }
  }

  std::int64_t buffered_bytes() const override { return sorter_.buffered_bytes(); }
  void spill() override { sorter_.spill(); }

  std::vector<Segment> finish(const std::function<Segment()>& next_segment) override {
    SegmentStore& store = pipeline_.folder.segments();
    // Other threads fill them in, so they must stay where they are.
    std::deque<Segment> segments;
    const auto next_file = [&](const arrow::RecordBatch& /*first_rows*/) {
      Segment& segment = segments.emplace_back(next_segment());
      return SortedFile{.create = [&store, &segment] { return store.create(segment.file); },
                        .on_encoded =
                            [&segment](const WrittenParquet& written) {
                              segment.rows = written.rows;
                              segment.bytes = written.bytes;
                              segment.checksum = written.checksum;
                            }};
    };
    write_sorted_files(std::move(sorter_), with_layout_mark(*columns_, mark_), workspace_,
                       next_file);
    return {std::from_range, segments | std::views::as_rvalue};
  }

 private:
  static constexpr std::size_t kSpareLeaves = 32;

  const Pipeline& pipeline_;
  Workspace workspace_;
  std::string table_;
  std::string mark_;
  /// Earlier rows get the columns of later ones, and must not outgrow their memory by far.
  std::size_t max_leaves_;
  std::shared_ptr<arrow::Schema> columns_;
  ExternalSorter sorter_;
};

}  // namespace

bool CommitSplitting::suits(const Pipeline& pipeline) {
  // Where state is shared, each segment costs requests of its own.
  const bool is_local = !pipeline.folder.is_shared() && !pipeline.folder.segments().bucket();
  return pipeline.sink && pipeline.sink->traits().adopts_split_segments && is_local &&
         pipeline.settings.commit_bytes >= kLargeCommitBytes;
}

std::unique_ptr<SegmentSplitter> CommitSplitting::make_splitter(const std::string& table,
                                                                const Schema& schema) {
  if (is_deadletter_table(table) || scattered_.contains(table) ||
      LayoutSplitter::mark_for(pipeline_, table, schema).empty()) {
    return nullptr;
  }
  split_.insert(table);
  return std::make_unique<LayoutSplitter>(pipeline_, pool_, table, schema);
}

void CommitSplitting::note_commit(const WalState& wal, std::int64_t source_bytes,
                                  std::chrono::nanoseconds time) {
  const std::set<std::string> tables = std::exchange(split_, {});
  // Deliverer::deliver() would not wait to join a slower one with the next.
  if (source_bytes >= kLargeCommitBytes || time * 2 >= pipeline_.settings.commit_interval) return;
  for (const auto& [name, table] : wal.tables) {
    if (!tables.contains(name)) continue;
    const auto segments = table.segments_after(wal.last_commit - 1);
    std::int64_t bytes = 0;
    for (const Segment& segment : segments) bytes += segment.bytes;
    if (bytes < std::ssize(segments) * kSmallSegmentBytes) scattered_.insert(name);
  }
}

}  // namespace skippr
