#include "sinks/file/file_sink.h"

#include <map>
#include <optional>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "connector/arrange/arranger.h"
#include "connector/sink.h"
#include "io/arrow_text.h"
#include "io/object_store.h"
#include "io/parquet_reader.h"
#include "io/parquet_writer.h"
#include "io/projection.h"
#include "io/writable.h"
#include "schema/arrow_schema.h"
#include "sinks/file/hive_folders.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// A file of Parquet or of JSON Lines.
class OutputFile {
 public:
  OutputFile(std::unique_ptr<FileWriter> output, bool as_json,
             const std::shared_ptr<arrow::Schema>& columns, ThreadPool* pool) {
    if (as_json) {
      json_ = std::move(output);
    } else {
      parquet_ = std::make_unique<ParquetWriter>(std::move(output), columns, pool);
    }
  }

  void write(const arrow::RecordBatch& rows) {
    if (parquet_) {
      parquet_->write(rows);
      return;
    }
    std::string lines;
    append_json_lines(lines, rows);
    json_->append(lines);
  }

  void finish() {
    if (parquet_) {
      parquet_->finish();
    } else {
      json_->finish();
    }
  }

 private:
  std::unique_ptr<FileWriter> json_;
  std::unique_ptr<ParquetWriter> parquet_;
};

/// Each segment becomes one file in each of its partitions. The names follow from the segment and
/// the config alone, so a retry replaces the files instead of adding others.
class FileSink final : public Sink {
 public:
  FileSink(const Options& options, const ConnectorContext& context)
      : folder_(options.path("output_dir")),
        as_json_(options.text("format") == "json"),
        store_(make_file_store(*context.disk)) {}

  void deliver(const Delivery& delivery) override {
    if (const auto batch = delivery.batch_after(delivery.table.delivered_through)) {
      for (const Segment& segment : batch->segments) copy(segment, delivery);
    }
  }

  std::optional<Landed> probe(const std::string& table) override {
    require_writable(folder_ / table);
    return std::nullopt;
  }

  std::vector<fs::path> local_paths() const override { return {folder_}; }

 private:
  /// `name` is relative to the table's folder.
  std::string uri_of(const Segment& segment, const fs::path& name) const {
    fs::path path = folder_ / segment.table / name;
    return file_uri(path.replace_extension(as_json_ ? ".json" : ".parquet"));
  }

  void copy(const Segment& segment, const Delivery& delivery) {
    const fs::path path = delivery.folder.path_of(segment);
    const auto columns = arrow_schema(delivery.schema);
    ParquetReader reader(open_local_file(path), path);
    const auto for_each_batch = [&](auto take) {
      while (const auto batch = reader.next()) {
        throw_if_stopped(delivery.stop);
        take(*project(*batch, columns, {}));
      }
    };
    if (!delivery.layout.empty()) {
      Arranger arranger(delivery.layout, delivery.memory_limit, delivery.folder.root(),
                        delivery.stop);
      for_each_batch([&](const arrow::RecordBatch& rows) { arranger.add(rows); });
      write_partitions(std::move(arranger), segment, delivery);
      return;
    }
    const std::string uri = uri_of(segment, commit_folders(segment.committed_at_ms) / segment.file);
    if (!as_json_ && reader.schema()->Equals(*columns)) {
      store_->adopt(path, uri);
      return;
    }
    OutputFile file(store_->create(uri), as_json_, columns, delivery.pool);
    for_each_batch([&](const arrow::RecordBatch& rows) { file.write(rows); });
    file.finish();
  }

  void write_partitions(Arranger arranger, const Segment& segment, const Delivery& delivery) {
    std::optional<OutputFile> file;
    std::map<std::string, int> uses;
    std::move(arranger).finish([&](const arrow::RecordBatch& rows, bool opens_partition) {
      if (opens_partition) {
        if (file) file->finish();
        const fs::path folders = hive_folders(rows, delivery.layout, segment.committed_at_ms);
        // Where the disk ignores case, two partitions may share a folder.
        const int use = ++uses[ascii_lower(folders.native())];
        const std::string name =
            use == 1 ? segment.file
                     : fmt::format("{}-{}", fs::path(segment.file).stem().native(), use);
        file.emplace(store_->create(uri_of(segment, folders / name)), as_json_, rows.schema(),
                     delivery.pool);
      }
      file->write(rows);
    });
    if (file) file->finish();
  }

  fs::path folder_;
  bool as_json_;
  std::unique_ptr<ObjectStore> store_;
};

std::unique_ptr<Sink> make(const Options& options, const ConnectorContext& context) {
  return std::make_unique<FileSink>(options, context);
}

}  // namespace

Connector file_sink() {
  return {.spec = {.plugin = "File",
                   .role = ConnectorRole::kDataSink,
                   .help = "Files on a local disk, in a folder for each table and day.",
                   .options = {{.name = "output_dir",
                                .type = OptionType::kPath,
                                .help = "The folder to write to.",
                                .required = true,
                                .env = "DATA_OUTPUT_PATH"},
                               {.name = "format",
                                .help = "Parquet, or JSON Lines.",
                                .default_value = "parquet",
                                .choices = {"parquet", "json"}}},
                   .takes_deadletters = true},
          .make_sink = make};
}

}  // namespace skippr
