#include "sinks/lake/write/data_writer.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/random.h"
#include "base/stop.h"
#include "iceberg/parquet_metrics.h"
#include "iceberg/schema_arrow.h"
#include "io/task_group.h"
#include "io/thread_pool.h"
#include "parquet/reader.h"
#include "parquet/writer.h"
#include "rows/sort/task_window.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

constexpr std::int64_t kFileBytes = 256 << 20;
constexpr std::int64_t kSmallPartitionsShare = 8;
/// About what a ParquetWriter takes before it has any rows.
constexpr std::int64_t kWriterBytes = 1 << 20;
/// A longer series would save little more, and wait for the store once for each file.
constexpr std::size_t kSeriesFiles = 8;
/// So many are read, on another thread, while those before them are encoded.
constexpr std::size_t kBatchesAhead = 3;

arrow::RecordBatchVector read_some(ParquetReader& file) {
  arrow::RecordBatchVector batches;
  while (batches.size() < kBatchesAhead) {
    auto rows = file.next();
    if (!rows) break;
    batches.push_back(std::move(rows));
  }
  return batches;
}

}  // namespace

DataWriter::DataWriter(PendingFiles& pending, std::string folder, iceberg::Schema schema,
                       RowLayout layout, Workspace workspace)
    : pending_(pending),
      folder_(std::move(folder)),
      schema_(std::move(schema)),
      layout_(std::move(layout)),
      workspace_(std::move(workspace)),
      columns_(iceberg::to_arrow(schema_)) {
  if (!layout_.empty()) {
    sorter_.emplace(layout_, workspace_.memory_limit, workspace_.spill_folder, workspace_.stop);
  }
}

DataWriter::~DataWriter() = default;

void DataWriter::add(const arrow::RecordBatch& rows, const FieldMatch& match) {
  throw_if_stopped(workspace_.stop);
  if (rows.num_rows() == 0) return;
  const auto projected = project(rows, columns_, match);
  if (sorter_) {
    sorter_->add(*projected);
  } else {
    write(*projected);
  }
}

void DataWriter::add(ParquetReader& file, const RowSet& left_out, const FieldMatch& match) {
  std::int64_t first = 0;
  const auto take = [&](const std::shared_ptr<arrow::RecordBatch>& rows) {
    add(*left_out.remove_from(rows, first), match);
    first += rows->num_rows();
  };
  // An ExternalSorter sorts on a thread of its own, and needs the memory.
  if (sorter_) {
    while (const auto rows = file.next()) take(rows);
    return;
  }
  for (arrow::RecordBatchVector ahead = read_some(file); !ahead.empty();) {
    const arrow::RecordBatchVector batches = std::exchange(ahead, {});
    TaskGroup reading(workspace_.pool);
    reading.run([&] {
      if (batches.size() == kBatchesAhead) reading.spawn([&] { ahead = read_some(file); });
      std::ranges::for_each(batches, take);
    });
  }
}

void DataWriter::adopt(const WalFolder& folder, const Segment& segment,
                       const ParquetReader& reader) {
  if (reader.rows() == 0) return;
  finish_file();
  const std::string uri = fmt::format("{}/{}", folder_, segment.file);
  folder.segments().copy_to(segment.file, pending_.store(), uri);
  files_.push_back(iceberg::describe_parquet_file(uri, segment.bytes, *reader.footer(), schema_));
}

std::string DataWriter::next_uri() {
  std::string uri = fmt::format("{}/{}{}-{:04}-{:016x}.parquet", folder_, partition_.folders,
                                prefix_, files_.size(), random_bits());
  pending_.add(uri);
  return uri;
}

void DataWriter::write(const arrow::RecordBatch& rows) {
  if (!writer_) {
    uri_ = next_uri();
    writer_ =
        std::make_unique<ParquetWriter>(pending_.store().create(uri_), columns_, workspace_.pool);
  }
  writer_->write(rows);
  if (writer_->bytes() >= kFileBytes) finish_file();
}

void DataWriter::finish_file() {
  if (writer_) files_.push_back(finish_file(*std::exchange(writer_, nullptr), uri_, partition_));
}

iceberg::DataFile DataWriter::finish_file(ParquetWriter& writer, const std::string& uri,
                                          const TablePartition& partition) const {
  const WrittenParquet written = writer.finish();
  iceberg::DataFile file =
      iceberg::describe_parquet_file(uri, written.bytes, *written.footer, schema_);
  file.partition = partition.values;
  return file;
}

/// A large partition has its columns encoded in parallel. Small ones are written in series of a
/// few, side by side, which also overlaps their waits for the store.
void DataWriter::write_sorted() {
  const int threads = workspace_.pool != nullptr ? workspace_.pool->size() : 1;
  const std::int64_t room = workspace_.memory_limit / kSmallPartitionsShare;
  TaskWindow tasks({.tasks = (3 * threads) - 2, .bytes = room});
  std::vector<SmallFile> series;
  std::int64_t series_bytes = 0;
  const auto end_series = [&] {
    tasks.run(
        std::exchange(series_bytes, 0) + kWriterBytes,
        [this, files = std::exchange(series, {})] mutable { write_series(std::move(files)); });
  };
  arrow::RecordBatchVector gathered;
  std::int64_t bytes = 0;
  const auto end_partition = [&] {
    if (!gathered.empty()) {
      series.push_back(
          {next_uri(), partition_, std::exchange(gathered, {}), &files_.emplace_back()});
      series_bytes += bytes;
      if (series.size() == kSeriesFiles || series_bytes > room / 6) end_series();
    }
    finish_file();
    bytes = 0;
  };
  std::move(*sorter_).finish([&](ExternalSorter::Portion portion) {
    if (portion.opens_partition) {
      end_partition();
      partition_ = partition_of(*portion.rows, layout_);
    }
    gathered.push_back(std::move(portion.rows));
    bytes += portion.bytes;
    if (bytes <= room / 4) return;
    for (const auto& batch : std::exchange(gathered, {})) write(*batch);
  });
  end_partition();
  if (!series.empty()) end_series();
  tasks.finish();
}

void DataWriter::write_series(std::vector<SmallFile> series) const {
  ParquetWriter writer(pending_.store().create(series.front().uri), columns_);
  for (SmallFile& file : series) {
    throw_if_stopped(workspace_.stop);
    if (&file != &series.front()) writer.begin_next(pending_.store().create(file.uri));
    for (const auto& batch : std::exchange(file.rows, {})) writer.write(*batch);
    *file.description = finish_file(writer, file.uri, file.partition);
  }
}

std::vector<iceberg::DataFile> DataWriter::finish() {
  if (sorter_) write_sorted();
  finish_file();
  return {std::from_range, files_ | std::views::as_rvalue};
}

}  // namespace skippr
