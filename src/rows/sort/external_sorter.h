#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "rows/row_layout.h"
#include "rows/sort/sorted_rows.h"
#include "rows/sort/spill_file.h"

namespace skippr {

/// Splits and sorts any number of rows in bounded memory, by an external merge sort. Each partition
/// comes out in one piece, so a sink needs only one file open, and one file for each.
class ExternalSorter {
 public:
  /// Some rows of one partition.
  struct Portion {
    std::shared_ptr<arrow::RecordBatch> rows;
    /// About the memory that they take.
    std::int64_t bytes = 0;
    bool opens_partition = false;
  };
  using Consumer = std::function<void(Portion)>;

  /// It takes about a quarter of `memory_limit`, and spills the rest to `spill_folder`.
  ExternalSorter(const RowLayout& layout, std::int64_t memory_limit,
                 std::filesystem::path spill_folder, std::stop_token stop);
  // Its thread refers to it, so it stays where it is.
  ExternalSorter(const ExternalSorter&) = delete;
  ExternalSorter& operator=(const ExternalSorter&) = delete;

  /// Batches have the layout's field ids, and always the same types for those. Other columns may
  /// be added or widened: all rows come out projected onto the schema of the last.
  void add(const arrow::RecordBatch& batch);

  /// About the memory that its rows take now.
  std::int64_t buffered_bytes() const { return buffered_bytes_ + spilling_bytes_; }

  /// Frees that memory.
  void spill();

  /// Hands over every row, in order. Rows with equal keys stay as they were added.
  void finish(const Consumer& consume) &&;

 private:
  /// Blocks of `spilled_` whose rows are in order.
  using Run = std::vector<SpillFile::Block>;

  void change_schema(std::shared_ptr<arrow::Schema> schema);
  void begin_spill();
  void finish_spill();
  bool has_order() const { return keys_.size() > partition_keys_; }
  void reduce_runs();
  /// Gives `take` sorted rows from each of some runs, again and again. No later row precedes
  /// any of those.
  void merge(std::span<const Run> runs,
             const std::function<void(std::vector<SortedRows>)>& take) const;
  std::int64_t rows_per_block(const SortedRows& rows) const;
  void extend(Run& run, SpillFile& file, SortedRows rows) const;

  std::vector<LayoutKey> keys_;
  std::size_t partition_keys_;
  std::int64_t buffer_limit_;
  std::filesystem::path spill_folder_;
  std::stop_token stop_;

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::Schema> keyed_schema_;
  /// The last column of each holds its rows' encoded keys.
  arrow::RecordBatchVector buffer_;
  std::int64_t buffered_bytes_ = 0;
  std::int64_t spilling_bytes_ = 0;
  std::unique_ptr<SpillFile> spilled_;
  std::vector<Run> runs_;
  /// Sorts and writes the last full buffer, on a thread of its own, while the next one fills.
  std::future<Run> spilling_;
};

}  // namespace skippr
