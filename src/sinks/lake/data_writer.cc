#include "sinks/lake/data_writer.h"

#include <algorithm>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/type.h>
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
constexpr std::int64_t kSmallSegmentBytes = 1 << 20;

/// Whether a reader of the table would take `stored` for the fields that they are.
bool reads_as(const arrow::FieldVector& stored, const arrow::FieldVector& table,
              const FieldIds& ids) {
  std::size_t place = 0;
  for (const auto& wanted : table) {
    const bool present = place < stored.size() && field_id(*stored[place]) == field_id(*wanted);
    // A required column must be encoded, which checks it for nulls.
    if (!wanted->nullable() && (!present || stored[place]->nullable())) return false;
    if (!present) continue;
    const arrow::Field& field = *stored[place++];
    const auto mapped = ids.find(field_id(field));
    // A map's entries have no id of their own.
    if (field_id(field) >= 0 && (mapped == ids.end() || mapped->second != mapped->first))
      return false;
    const bool same = field.type()->num_fields() == 0
                          ? field.type()->Equals(*wanted->type())
                          : field.type()->id() == wanted->type()->id() &&
                                reads_as(field.type()->fields(), wanted->type()->fields(), ids);
    if (!same) return false;
  }
  return place == stored.size();
}

void match_to_nothing(const std::vector<iceberg::Field>& fields, FieldMatch& match) {
  for (const iceberg::Field& field : fields) {
    match.source_ids[field.id] = -1;
    match_to_nothing(field.children, match);
  }
}

/// The table's own columns must not take the segment's column that happens to have their id.
FieldMatch match_to_wal(const Alignment& alignment) {
  FieldMatch match;
  match_to_nothing(alignment.schema.fields, match);
  for (const auto& [wal_id, table_id] : alignment.field_ids) match.source_ids[table_id] = wal_id;
  return match;
}

}  // namespace

DataWriter::DataWriter(ObjectStore& store, std::string folder, const Alignment& alignment,
                       const RowLayout& layout, const Delivery& delivery)
    : store_(store),
      folder_(std::move(folder)),
      alignment_(alignment),
      layout_(layout),
      delivery_(delivery),
      columns_(iceberg::to_arrow(alignment.schema)) {
  if (!layout.empty()) {
    arranger_.emplace(layout, delivery.memory_limit, delivery.folder.root(), delivery.stop);
  }
}

DataWriter::~DataWriter() {
  if (kept_) return;
  try {
    for (const std::string& uri : encoded_) store_.remove(uri);
  } catch (const Error&) {
    // What is left is only litter, and the error under way matters more.
  }
}

void DataWriter::rewrite(const iceberg::DataFile& file) {
  ParquetReader reader(store_.open(file.path), file.path);
  require_field_ids(*reader.schema(), file.path);
  encode(reader, {.source_ids = alignment_.replaced},
         fmt::format("{:010}-{:06}", 0, files_.size()));
}

void DataWriter::add(std::span<const Segment> segments) {
  const FieldMatch match = match_to_wal(alignment_);
  const auto is_small = [](const Segment& segment) { return segment.bytes < kSmallSegmentBytes; };
  for (std::size_t index = 0; index < segments.size(); ++index) {
    const Segment& segment = segments[index];
    const std::filesystem::path path = delivery_.folder.path_of(segment);
    ParquetReader reader(open_local_file(path), path);
    const bool has_company =
        writer_ || (index + 1 < segments.size() && is_small(segments[index + 1]));
    if (arranger_ || (is_small(segment) && has_company) ||
        !reads_as(reader.schema()->fields(), columns_->fields(), alignment_.field_ids)) {
      encode(reader, match, std::string_view(segment.file).substr(0, segment.file.rfind('-')));
      continue;
    }
    finish_file();
    // A retry links the same name again, so a crash leaves no second copy.
    const std::string uri = fmt::format("{}/{}", folder_, segment.file);
    store_.adopt(path, uri);
    files_.push_back(
        iceberg::describe_parquet_file(uri, segment.bytes, *reader.footer(), alignment_.schema));
  }
}

void DataWriter::encode(ParquetReader& reader, const FieldMatch& match, std::string_view name) {
  name_ = name;
  while (const auto batch = reader.next()) {
    throw_if_stopped(delivery_.stop);
    const auto rows = project(*batch, columns_, match);
    if (arranger_) {
      arranger_->add(*rows);
    } else {
      write(*rows);
    }
  }
}

void DataWriter::write(const arrow::RecordBatch& rows) {
  if (!writer_) {
    encoded_.push_back(fmt::format("{}/{}{}-{:04}-{:016x}.parquet", folder_, partition_.folders,
                                   name_, encoded_.size(), random_bits()));
    writer_ =
        std::make_unique<ParquetWriter>(store_.create(encoded_.back()), columns_, delivery_.pool);
  }
  writer_->write(rows);
  if (writer_->bytes() >= kFileBytes) finish_file();
}

void DataWriter::finish_file() {
  if (!writer_) return;
  const WrittenParquet written = std::exchange(writer_, nullptr)->finish();
  files_.push_back(iceberg::describe_parquet_file(encoded_.back(), written.bytes, *written.footer,
                                                  alignment_.schema));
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
