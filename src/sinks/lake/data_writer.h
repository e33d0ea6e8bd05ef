#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/arrange/arranger.h"
#include "connector/sink.h"
#include "iceberg/data_file.h"
#include "io/object_store.h"
#include "io/projection.h"
#include "sinks/lake/alignment.h"
#include "sinks/lake/table_layout.h"

namespace skippr {

class ParquetReader;
class ParquetWriter;

/// Makes the data files of one Iceberg commit. Rows keep their order as far as the layout lets
/// them. Unless keep() is called, it removes the files that it encoded.
class DataWriter {
 public:
  /// The arguments must outlive the writer. Files go below the URI `folder`.
  DataWriter(ObjectStore& store, std::string folder, const Alignment& alignment,
             const RowLayout& layout, const Delivery& delivery);
  DataWriter(const DataWriter&) = delete;
  DataWriter& operator=(const DataWriter&) = delete;
  ~DataWriter();

  /// Adds the rows of one of the table's own files, under the aligned schema.
  void rewrite(const iceberg::DataFile& file);

  /// Adds the rows of segments. With no layout, one that already has the table's ids and types
  /// becomes a data file as it is, unless it is small and has neighbours to be joined with.
  void add(std::span<const Segment> segments);

  std::vector<iceberg::DataFile> finish();

  /// Call before a commit that refers to the files, and disown() if it surely failed.
  void keep() { kept_ = true; }
  void disown() { kept_ = false; }

 private:
  void encode(ParquetReader& reader, const FieldMatch& match, std::string_view name);
  void write(const arrow::RecordBatch& rows);
  void finish_file();

  ObjectStore& store_;
  std::string folder_;
  const Alignment& alignment_;
  const RowLayout& layout_;
  const Delivery& delivery_;
  std::shared_ptr<arrow::Schema> columns_;
  std::optional<Arranger> arranger_;
  /// Begins the name of the next file, so that names sort like their rows.
  std::string name_;
  TablePartition partition_;
  std::unique_ptr<ParquetWriter> writer_;
  std::vector<std::string> encoded_;
  bool kept_ = false;
  std::vector<iceberg::DataFile> files_;
};

}  // namespace skippr
