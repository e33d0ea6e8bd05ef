#include "sinks/lake/segment_files.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "io/parquet_reader.h"

namespace skippr {
namespace {

constexpr std::int64_t kSmallSegmentBytes = 1 << 20;

/// Whether a reader of the table would take `stored` for the fields that they are.
bool reads_as(const arrow::FieldVector& stored, const arrow::FieldVector& table,
              const FieldIds& ids, bool in_struct = false) {
  std::size_t place = 0;
  for (const auto& wanted : table) {
    const bool present = place < stored.size() && field_id(*stored[place]) == field_id(*wanted);
    // A required column must be encoded, which checks it for nulls.
    if (!wanted->nullable() && (!present || stored[place]->nullable())) return false;
    if (!present) continue;
    const arrow::Field& field = *stored[place++];
    // SQL finds the members of a struct on S3 by name.
    if (in_struct && field.name() != wanted->name()) return false;
    const auto mapped = ids.find(field_id(field));
    // A map's entries have no id of their own.
    if (field_id(field) >= 0 && (mapped == ids.end() || mapped->second != mapped->first))
      return false;
    const bool same = field.type()->num_fields() == 0
                          ? field.type()->Equals(*wanted->type())
                          : field.type()->id() == wanted->type()->id() &&
                                reads_as(field.type()->fields(), wanted->type()->fields(), ids,
                                         field.type()->id() == arrow::Type::STRUCT);
    if (!same) return false;
  }
  return place == stored.size();
}

}  // namespace

void add_segments(DataWriter& writer, const WalFolder& folder, std::span<const Segment> segments,
                  std::span<const RowSet> losers, const Alignment& alignment) {
  const FieldMatch match = match_to_wal(alignment);
  const auto is_small = [](const Segment& segment) { return segment.bytes < kSmallSegmentBytes; };
  for (std::size_t index = 0; index < segments.size(); ++index) {
    const Segment& segment = segments[index];
    ParquetReader reader = folder.read(segment);
    const bool has_company =
        writer.has_open_file() || (index + 1 < segments.size() && is_small(segments[index + 1]));
    if (writer.arranges() || !losers[index].empty() || (is_small(segment) && has_company) ||
        !reads_as(reader.schema()->fields(), writer.columns()->fields(), alignment.field_ids)) {
      writer.name_files(std::string_view(segment.file).substr(0, segment.file.rfind('-')));
      writer.add(reader, losers[index], match);
    } else {
      writer.adopt(folder, segment, reader);
    }
  }
}

}  // namespace skippr
