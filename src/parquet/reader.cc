#include "parquet/reader.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "parquet/opening.h"

namespace skippr {
namespace {

std::int64_t rows_per_batch(const parquet::FileMetaData& footer, std::span<const int> columns) {
  constexpr std::int64_t kBatchBytes = 2 << 20;
  constexpr std::int64_t kBatchRows = 16'384;
  std::int64_t row_bytes = 1;
  for (int index = 0; index < footer.num_row_groups(); ++index) {
    const auto group = footer.RowGroup(index);
    if (group->num_rows() == 0) continue;
    std::int64_t bytes = group->total_byte_size();
    if (std::ssize(columns) < footer.num_columns()) {
      bytes = 0;
      for (const int column : columns)
        bytes += group->ColumnChunk(column)->total_uncompressed_size();
    }
    row_bytes = std::max(row_bytes, bytes / group->num_rows());
  }
  // Encoded sizes hide what dictionaries and nulls expand to, hence the allowance per column.
  row_bytes += 8 * std::ssize(columns);
  return std::clamp<std::int64_t>(kBatchBytes / row_bytes, 1, kBatchRows);
}

}  // namespace

ParquetReader::ParquetReader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                             const std::string& name, ErrorKind when_damaged)
    : action_("read " + name),
      when_damaged_(when_damaged),
      reader_(open_parquet(std::move(file), action_, when_damaged)) {
  columns_ = std::ranges::to<std::vector>(std::views::iota(0, footer()->num_columns()));
  row_groups_ = std::ranges::to<std::vector>(std::views::iota(0, footer()->num_row_groups()));
}

ParquetReader::~ParquetReader() = default;

std::shared_ptr<arrow::Schema> ParquetReader::schema() const {
  std::shared_ptr<arrow::Schema> schema;
  check_step(reader_->GetSchema(&schema));
  return schema;
}

std::shared_ptr<parquet::FileMetaData> ParquetReader::footer() const {
  return reader_->parquet_reader()->metadata();
}

std::int64_t ParquetReader::rows() const { return footer()->num_rows(); }

void ParquetReader::select_fields(std::span<const int> ids) {
  const parquet::SchemaDescriptor& stored = *footer()->schema();
  std::erase_if(columns_, [&](int column) {
    const parquet::schema::Node* node = stored.Column(column)->schema_node().get();
    while (node != nullptr && !std::ranges::contains(ids, node->field_id())) node = node->parent();
    return node == nullptr;
  });
}

void ParquetReader::select_row_groups(std::vector<int> groups) { row_groups_ = std::move(groups); }

std::shared_ptr<arrow::RecordBatch> ParquetReader::next() {
  std::shared_ptr<arrow::RecordBatch> batch;
  try {
    if (!batches_) {
      reader_->set_batch_size(rows_per_batch(*footer(), columns_));
      auto opened = reader_->GetRecordBatchReader(row_groups_, columns_);
      check_step(opened.status());
      batches_ = opened.MoveValueUnsafe();
    }
    check_step(batches_->ReadNext(&batch));
  } catch (const parquet::ParquetException& error) {
    check_step(arrow::Status::Invalid(error.what()));
  }
  return batch;
}

void ParquetReader::check_step(const arrow::Status& status) const {
  check_read(status, action_, when_damaged_);
}

}  // namespace skippr
