#include "parquet/source/source_reader.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "io/arrow_status.h"
#include "io/read_only_file.h"
#include "io/task_group.h"
#include "io/thread_pool.h"
#include "parquet/opening.h"
#include "parquet/source/bulk.h"
#include "parquet/source/column_source.h"

namespace skippr {
namespace {

constexpr std::string_view kReadSource = "read it as Parquet";

/// Lets the threads that read a file take turns.
class SharedFile final : public ReadOnlyFile {
 public:
  explicit SharedFile(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : ReadOnlyFile(check(file->GetSize(), kReadSource)), file_(std::move(file)) {}

 private:
  std::int64_t read_some(std::int64_t offset, std::int64_t size, char* out) override {
    const std::scoped_lock lock(mutex_);
    const auto count = file_->ReadAt(offset, size, /*allow_short_read=*/true, out);
    check_read(count.status(), kReadSource, ErrorKind::kSource);
    return *count;
  }

  std::mutex mutex_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

/// Throws what is being handled as an Error.
[[noreturn]] void throw_as_error() {
  arrow::Status status;
  try {
    throw;
  } catch (const parquet::ParquetStatusException& error) {
    status = error.status();
  } catch (const parquet::ParquetException& error) {
    status = arrow::Status::Invalid(error.what());
  }
  check_read(status, kReadSource, ErrorKind::kSource);
  std::unreachable();
}

/// A struct with no members has no pages, and so nothing to read.
bool has_leaf(const parquet::arrow::SchemaField& field) {
  return field.is_leaf() || std::ranges::any_of(field.children, has_leaf);
}

/// Only as many rows are read as a group claims, so any others would be lost.
void require_no_spare_values(const parquet::RowGroupMetaData& group) {
  for (int index = 0; index < group.schema()->num_columns(); ++index) {
    if (group.num_rows() > 0 && group.schema()->Column(index)->max_repetition_level() > 0) continue;
    if (group.ColumnChunk(index)->num_values() > group.num_rows()) {
      throw parquet::ParquetException("a column has more rows than its group");
    }
  }
}

}  // namespace

ParquetSourceReader::ParquetSourceReader(std::shared_ptr<arrow::io::RandomAccessFile> file)
    : file_(open_parquet(std::make_shared<SharedFile>(std::move(file)), kReadSource,
                         ErrorKind::kSource)) {
  arrow::FieldVector fields;
  for (const auto& stored : file_->manifest().schema_fields) {
    if (has_leaf(stored)) fields.push_back(stored.field);
  }
  schema_ = arrow::schema(std::move(fields));
}

ParquetSourceReader::~ParquetSourceReader() = default;

std::shared_ptr<parquet::FileMetaData> ParquetSourceReader::footer() const {
  return file_->parquet_reader()->metadata();
}

bool ParquetSourceReader::admit_rows(std::int64_t max_row_bytes) try {
  constexpr std::int64_t kMostRows = 32 << 10;
  // Much is paid by the batch and column, so a wide table's batches are larger.
  const std::int64_t usual_bytes = std::clamp(footer()->num_columns(), 64, 192) * (64 << 10);
  // This is the worst case, so it may be far more than a batch is meant to take.
  constexpr std::int64_t kWorstBytes = 16 << 20;
  const RowBulk bulk = weigh_rows(*file_->parquet_reader(), max_row_bytes);
  batch_rows_ = std::clamp<std::int64_t>(
      std::min(usual_bytes / (bulk.least + 1), kWorstBytes / (bulk.most + 1)), 1, kMostRows);
  return bulk.least <= max_row_bytes;
} catch (const parquet::ParquetException&) {
  throw_as_error();
}

std::shared_ptr<arrow::RecordBatch> ParquetSourceReader::next(std::int64_t most,
                                                              ThreadPool* pool) try {
  const std::int64_t rows = plan_batch(std::min(most, batch_rows_));
  if (rows == 0) return nullptr;
  if (columns_.empty()) open_columns();
  read_parts(rows, pool);
  arrow::FieldVector fields = schema_->fields();
  arrow::ArrayDataVector arrays(fields.size());
  for (std::size_t index = 0; index < fields.size(); ++index) {
    arrays[index] = columns_[index]->finish(rows);
    fields[index] = fields[index]->WithType(arrays[index]->type)->WithNullable(true);
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
} catch (const parquet::ParquetException&) {
  throw_as_error();
}

void ParquetSourceReader::open_columns() {
  const auto& fields = file_->manifest().schema_fields;
  std::vector<std::unique_ptr<ColumnSource>> columns;
  for (int index = 0; index < std::ssize(fields); ++index) {
    if (has_leaf(fields[index])) columns.push_back(open_column(*file_, index));
  }
  columns_ = std::move(columns);
}

/// A batch within one row group has one dictionary for each column, so only small groups are
/// joined.
std::int64_t ParquetSourceReader::plan_batch(std::int64_t most) {
  while (rows_left_ <= most / 4 && next_group_ < footer()->num_row_groups()) {
    const auto group = footer()->RowGroup(next_group_++);
    const std::int64_t rows = group->num_rows();
    if (rows < 0 || __builtin_add_overflow(rows_left_, rows, &rows_left_)) {
      throw parquet::ParquetException("a row group has an impossible count of rows");
    }
    require_no_spare_values(*group);
  }
  if (rows_left_ == 0) return 0;
  // The last two of a group share their rows, so that neither is short.
  std::int64_t rows = std::min(most, rows_left_);
  if (rows_left_ > most && rows_left_ - most <= most / 4) rows = rows_left_ / 2;
  rows_left_ -= rows;
  return rows;
}

void ParquetSourceReader::read_parts(std::int64_t rows, ThreadPool* pool) {
  // Fewer values are read sooner than they could be handed to other threads.
  constexpr std::int64_t kLeastParallelValues = 16 << 10;
  struct Part {
    ColumnSource* column;
    std::size_t index;
    std::exception_ptr failure;
  };
  std::vector<Part> parts;
  for (const auto& column : columns_) {
    for (std::size_t index = 0; index < column->part_count(); ++index) {
      parts.push_back({column.get(), index});
    }
  }
  std::atomic<std::size_t> next_part = 0;
  const auto work = [&] {
    for (std::size_t at = next_part++; at < parts.size(); at = next_part++) {
      try {
        parts[at].column->read_part(parts[at].index, rows);
      } catch (...) {
        parts[at].failure = std::current_exception();
      }
    }
  };
  const bool is_parallel = pool != nullptr && rows * std::ssize(parts) >= kLeastParallelValues;
  TaskGroup tasks(is_parallel ? pool : nullptr);
  tasks.run([&] {
    const std::int64_t threads = is_parallel ? pool->size() : 1;
    for (std::int64_t task = 0; task < std::min(threads, std::ssize(parts)); ++task) {
      tasks.spawn(work);
    }
  });
  // Which fault is reported must not depend on the threads.
  for (const Part& part : parts) {
    if (part.failure) std::rethrow_exception(part.failure);
  }
}

}  // namespace skippr
