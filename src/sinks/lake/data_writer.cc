#include "sinks/lake/data_writer.h"

#include <utility>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/random.h"
#include "base/stop.h"
#include "iceberg/parquet_metrics.h"
#include "iceberg/schema_arrow.h"
#include "io/parquet_reader.h"
#include "io/parquet_writer.h"

namespace skippr {
namespace {

constexpr std::int64_t kFileBytes = 256 << 20;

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
    arranger_.emplace(layout_, workspace_.memory_limit, workspace_.spill_folder, workspace_.stop);
  }
}

DataWriter::~DataWriter() = default;

void DataWriter::add(const arrow::RecordBatch& rows, const FieldMatch& match) {
  throw_if_stopped(workspace_.stop);
  if (rows.num_rows() == 0) return;
  const auto projected = project(rows, columns_, match);
  if (arranger_) {
    arranger_->add(*projected);
  } else {
    write(*projected);
  }
}

void DataWriter::add(ParquetReader& file, const RowSet& left_out, const FieldMatch& match) {
  for (std::int64_t first = 0; const auto rows = file.next(); first += rows->num_rows()) {
    add(*left_out.remove_from(rows, first), match);
  }
}

void DataWriter::adopt(const std::filesystem::path& file, std::int64_t bytes,
                       const ParquetReader& reader) {
  if (reader.rows() == 0) return;
  finish_file();
  const std::string uri = fmt::format("{}/{}", folder_, file.filename().native());
  pending_.store().adopt(file, uri);
  files_.push_back(iceberg::describe_parquet_file(uri, bytes, *reader.footer(), schema_));
}

void DataWriter::write(const arrow::RecordBatch& rows) {
  if (!writer_) {
    uri_ = fmt::format("{}/{}{}-{:04}-{:016x}.parquet", folder_, partition_.folders, prefix_,
                       files_.size(), random_bits());
    pending_.add(uri_);
    writer_ =
        std::make_unique<ParquetWriter>(pending_.store().create(uri_), columns_, workspace_.pool);
  }
  writer_->write(rows);
  if (writer_->bytes() >= kFileBytes) finish_file();
}

void DataWriter::finish_file() {
  if (!writer_) return;
  const WrittenParquet written = std::exchange(writer_, nullptr)->finish();
  files_.push_back(iceberg::describe_parquet_file(uri_, written.bytes, *written.footer, schema_));
  files_.back().partition = partition_.values;
}

std::vector<iceberg::DataFile> DataWriter::finish() {
  if (arranger_) {
    std::move(*arranger_).finish([&](const arrow::RecordBatch& rows, bool opens_partition) {
      if (opens_partition) {
        finish_file();
        partition_ = partition_of(rows, layout_);
      }
      write(rows);
    });
  }
  finish_file();
  return std::move(files_);
}

}  // namespace skippr
