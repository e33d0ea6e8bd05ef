#include "rows/sort/sorted_files.h"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include <arrow/record_batch.h>

#include "base/stop.h"
#include "io/thread_pool.h"
#include "parquet/writer.h"
#include "rows/sort/external_sorter.h"
#include "rows/sort/task_window.h"

namespace skippr {
namespace {

constexpr std::int64_t kFileBytes = 256 << 20;
/// Of the memory limit, for the rows that are being written.
constexpr std::int64_t kWritingShare = 8;
/// About what a ParquetWriter takes before it has any rows.
constexpr std::int64_t kWriterBytes = 1 << 20;
constexpr std::size_t kSeriesFiles = 8;
/// All the files of a series may be open at once.
constexpr int kMaxLanes = 32;

/// Leaves the wait for the disk or the server to another thread, and gives the outcome to `waits`.
class FinishedAside final : public FileWriter {
 public:
  FinishedAside(std::unique_ptr<FileWriter> file, std::vector<std::future<void>>& waits)
      : file_(std::move(file)), waits_(waits) {}

  void append(std::string_view bytes) override { file_->append(bytes); }

  void finish() override {
    waits_.push_back(std::async(std::launch::async, [file = std::move(file_)] { file->finish(); }));
  }

 private:
  std::unique_ptr<FileWriter> file_;
  std::vector<std::future<void>>& waits_;
};

/// A large partition has its columns encoded in parallel. Small ones are written in series of a
/// few, side by side.
class SortedFilesWriter {
 public:
  SortedFilesWriter(std::shared_ptr<arrow::Schema> columns, const Workspace& workspace,
                    const std::function<SortedFile(const arrow::RecordBatch&)>& next_file)
      : columns_(std::move(columns)), workspace_(workspace), next_file_(next_file) {}

  void add(ExternalSorter::Portion portion) {
    if (portion.opens_partition) end_partition();
    gathered_.push_back(std::move(portion.rows));
    partition_bytes_ += portion.bytes;
    if (partition_bytes_ <= room_ / 4) return;
    for (const auto& batch : std::exchange(gathered_, {})) write_large(*batch);
  }

  void finish() {
    end_partition();
    if (!series_.empty()) end_series();
    tasks_.finish();
  }

 private:
  struct SmallFile {
    SortedFile file;
    arrow::RecordBatchVector rows;
  };

  int count_lanes() const {
    const int threads = workspace_.pool != nullptr ? workspace_.pool->size() : 1;
    const int most = std::min((3 * threads) - 2, kMaxLanes);
    return static_cast<int>(std::clamp<std::int64_t>(room_ / (2 * kWriterBytes), 1, most));
  }

  void write_large(const arrow::RecordBatch& rows) {
    if (!large_) {
      large_file_ = next_file_(rows);
      large_ = std::make_unique<ParquetWriter>(large_file_.create(), columns_, workspace_.pool);
    }
    large_->write(rows);
    if (large_->bytes() >= kFileBytes) end_large();
  }

  void end_large() {
    tasks_.run(room_ * 2 / 3, [writer = std::move(large_), file = std::move(large_file_)] mutable {
      file.on_encoded(std::exchange(writer, nullptr)->finish());
    });
  }

  void end_partition() {
    if (large_) end_large();
    const std::int64_t bytes = std::exchange(partition_bytes_, 0);
    if (gathered_.empty()) return;
    SortedFile file = next_file_(*gathered_.front());
    series_.push_back({std::move(file), std::exchange(gathered_, {})});
    series_bytes_ += bytes;
    if (series_.size() == kSeriesFiles || series_bytes_ > room_ / 6) end_series();
  }

  /// The window has no more tasks than there are lanes, so a lane is free when its turn comes.
  void end_series() {
    auto& lane = lanes_[series_count_++ % lanes_.size()];
    tasks_.run(std::exchange(series_bytes_, 0) + kWriterBytes,
               [this, &lane, series = std::exchange(series_, {})] mutable {
                 write_series(std::move(series), lane);
               });
  }

  void write_series(std::vector<SmallFile> series, std::unique_ptr<ParquetWriter>& writer) const {
    std::vector<std::future<void>> waits;
    for (auto& [file, rows] : series) {
      throw_if_stopped(workspace_.stop);
      std::unique_ptr<FileWriter> output = file.create();
      if (lanes_.size() > 1) output = std::make_unique<FinishedAside>(std::move(output), waits);
      if (writer) {
        writer->begin_next(std::move(output));
      } else {
        writer = std::make_unique<ParquetWriter>(std::move(output), columns_);
      }
      for (const auto& batch : std::exchange(rows, {})) writer->write(*batch);
      file.on_encoded(writer->finish());
    }
    for (std::future<void>& wait : waits) wait.get();
  }

  std::shared_ptr<arrow::Schema> columns_;
  const Workspace& workspace_;
  const std::function<SortedFile(const arrow::RecordBatch&)>& next_file_;
  std::int64_t room_ = workspace_.memory_limit / kWritingShare;

  /// Of the current partition: the rows that no writer has yet, and the size of all.
  arrow::RecordBatchVector gathered_;
  std::int64_t partition_bytes_ = 0;
  SortedFile large_file_;
  std::unique_ptr<ParquetWriter> large_;

  std::vector<SmallFile> series_;
  std::int64_t series_bytes_ = 0;
  std::size_t series_count_ = 0;
  /// Series take turns at these writers, which keep what they have learnt of the columns.
  std::vector<std::unique_ptr<ParquetWriter>> lanes_ =
      std::vector<std::unique_ptr<ParquetWriter>>(count_lanes());
  /// Destroying it waits for its tasks, which use the members above.
  TaskWindow tasks_{{.tasks = count_lanes(), .bytes = room_}};
};

}  // namespace

void write_sorted_files(ExternalSorter&& sorter, const std::shared_ptr<arrow::Schema>& columns,
                        const Workspace& workspace,
                        const std::function<SortedFile(const arrow::RecordBatch&)>& next_file) {
  SortedFilesWriter writer(columns, workspace, next_file);
  std::move(sorter).finish(std::bind_front(&SortedFilesWriter::add, &writer));
  writer.finish();
}

}  // namespace skippr
