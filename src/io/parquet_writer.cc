#include "io/parquet_writer.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <arrow/array/data.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "base/checksum.h"
#include "io/arrow_status.h"
#include "io/thread_pool.h"

namespace skippr {
namespace {

constexpr std::string_view kAction = "write Parquet";

/// Decoded bytes at which a row group ends.
constexpr std::int64_t kRowGroupBytes = 32 << 20;

/// Values examined to choose an encoding.
constexpr std::int64_t kProbeValues = 2048;
constexpr std::int64_t kDictionaryValues = 10'000;

void collect_leaves(const arrow::ArrayData& data, std::vector<const arrow::ArrayData*>& leaves) {
  if (data.child_data.empty()) leaves.push_back(&data);
  for (const auto& child : data.child_data) collect_leaves(*child, leaves);
}

std::string_view value_bytes(const arrow::ArrayData& data, std::int64_t row) {
  if (const int width = data.type->byte_width(); width > 0) {
    return {data.GetValues<char>(1, (data.offset + row) * width), static_cast<std::size_t>(width)};
  }
  const auto* offsets = data.GetValues<std::int32_t>(1);
  return {data.GetValues<char>(2, offsets[row]),
          static_cast<std::size_t>(offsets[row + 1] - offsets[row])};
}

/// Whether a dictionary is likely to pay. Building one for a column that then outgrows it is the
/// costliest thing the writer can do.
bool is_repetitive(const arrow::ArrayData& data) {
  if (data.type->byte_width() <= 0 && !arrow::is_binary_like(data.type->id())) return false;
  std::vector<std::uint64_t> hashes;
  for (std::int64_t row = 0; row < data.length && std::ssize(hashes) < kProbeValues; ++row) {
    if (data.IsValid(row)) hashes.push_back(Checksum::of(value_bytes(data, row)));
  }
  std::ranges::sort(hashes);
  // Chao's estimate of the distinct values, which a few very common ones do not mislead.
  std::array<std::int64_t, 4> seen_times{};  // Once, twice and more often, from index 1.
  for (auto run = hashes.begin(); run != hashes.end();) {
    const auto end = std::upper_bound(run, hashes.end(), *run);
    ++seen_times[std::min<std::ptrdiff_t>(end - run, 3)];
    run = end;
  }
  const std::int64_t unseen = seen_times[1] * seen_times[1] / (2 * (seen_times[2] + 1));
  return unseen < kDictionaryValues;
}

std::shared_ptr<parquet::WriterProperties> choose_properties(const arrow::RecordBatch& first) {
  parquet::WriterProperties::Builder builder;
  builder.compression(arrow::Compression::ZSTD)
      ->compression_level(1)
      ->enable_store_decimal_as_integer()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->write_batch_size(8192)
      ->max_rows_per_page(128 << 10);

  std::shared_ptr<parquet::SchemaDescriptor> columns;
  check(parquet::arrow::ToParquetSchema(first.schema().get(), *builder.build(), &columns), kAction);
  std::vector<const arrow::ArrayData*> leaves;
  for (const auto& column : first.column_data()) collect_leaves(*column, leaves);
  for (int index = 0; index < columns->num_columns(); ++index) {
    if (!is_repetitive(*leaves[index])) builder.disable_dictionary(columns->Column(index)->path());
  }
  return builder.build();
}

}  // namespace

/// Counts and checksums what passes. Closing it does nothing, because Parquet closes on failure
/// too.
class ParquetWriter::Stream final : public arrow::io::OutputStream {
 public:
  explicit Stream(std::unique_ptr<FileWriter> output) : output_(std::move(output)) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    if (!output_) return arrow::Status::OK();
    const std::string_view block(static_cast<const char*>(data), size);
    try {
      output_->append(block);
    } catch (const Error& error) {
      failure_ = to_status(error);
      abandon();
      return failure_;
    }
    checksum_.update(block);
    bytes_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return bytes_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  /// Throws the output's own error in preference to Parquet's account of it.
  void check_step(const arrow::Status& status) const {
    check(failure_, kAction);
    check(status, kAction);
  }

  void finish() { output_->finish(); }
  void abandon() { output_.reset(); }
  std::int64_t bytes() const { return bytes_; }
  std::uint64_t checksum() const { return checksum_.digest(); }

 private:
  std::unique_ptr<FileWriter> output_;
  Checksum checksum_;
  std::int64_t bytes_ = 0;
  arrow::Status failure_;
};

ParquetWriter::ParquetWriter(std::unique_ptr<FileWriter> output,
                             std::shared_ptr<arrow::Schema> schema, ThreadPool* pool)
    : stream_(std::make_shared<Stream>(std::move(output))),
      schema_(std::move(schema)),
      pool_(pool) {}

ParquetWriter::~ParquetWriter() { stream_->abandon(); }

void ParquetWriter::write(const arrow::RecordBatch& batch) {
  if (!writer_) {
    parquet::ArrowWriterProperties::Builder threading;
    if (pool_ != nullptr) threading.set_use_threads(true)->set_executor(pool_->executor());
    auto opened = parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(), stream_,
                                                   choose_properties(batch), threading.build());
    stream_->check_step(opened.status());
    writer_ = opened.MoveValueUnsafe();
  }
  if (row_group_bytes_ >= kRowGroupBytes) {
    stream_->check_step(writer_->NewBufferedRowGroup());
    row_group_bytes_ = 0;
  }
  stream_->check_step(writer_->WriteRecordBatch(batch));
  row_group_bytes_ += arrow::util::TotalBufferSize(batch);
}

std::int64_t ParquetWriter::buffered_bytes() const { return row_group_bytes_; }

std::int64_t ParquetWriter::bytes() const { return stream_->bytes(); }

WrittenParquet ParquetWriter::finish() {
  stream_->check_step(writer_->Close());
  stream_->finish();
  const auto footer = writer_->metadata();
  return {footer->num_rows(), stream_->bytes(), stream_->checksum(), footer};
}

}  // namespace skippr
