#include "sinks/file/file_sink.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "base/time.h"
#include "connector/sink.h"
#include "io/arrow_text.h"
#include "io/object_store.h"
#include "io/parquet_reader.h"
#include "io/parquet_writer.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// Each segment becomes one file whose name follows from the journal alone, so a retry replaces
/// the file instead of adding another.
class FileSink final : public Sink {
 public:
  FileSink(const Options& options, const ConnectorContext& context)
      : folder_(options.path("output_dir")),
        as_json_(options.text("format") == "json"),
        store_(make_file_store(*context.disk)) {}

  void deliver(const Delivery& delivery) override {
    for (const Segment& segment :
         delivery.verified_segments_after(delivery.table.delivered_through)) {
      copy(segment, delivery);
    }
  }

  std::vector<fs::path> local_paths() const override { return {folder_}; }

 private:
  std::string uri_of(const Segment& segment) const {
    const auto day =
        split(format_date(floor_divide(segment.committed_at_ms * 1000, kMicrosPerDay)), '-');
    fs::path path = folder_ / segment.table /
                    fmt::format("p_year={}/p_month={}/p_day={}", day[0], day[1], day[2]) /
                    segment.file;
    return file_uri(as_json_ ? path.replace_extension(".json") : path);
  }

  void copy(const Segment& segment, const Delivery& delivery) {
    const fs::path path = delivery.folder.path_of(segment);
    const auto columns = arrow_schema(delivery.schema);
    ParquetReader reader(open_local_file(path), path);
    const auto for_each_batch = [&](auto write) {
      while (const auto batch = reader.next()) {
        throw_if_stopped(delivery.stop);
        write(*project(*batch, columns, {}));
      }
    };
    if (as_json_) {
      const auto output = store_->create(uri_of(segment));
      for_each_batch([&](const arrow::RecordBatch& batch) {
        std::string lines;
        append_json_lines(lines, batch);
        output->append(lines);
      });
      output->finish();
    } else if (reader.schema()->Equals(*columns)) {
      store_->adopt(path, uri_of(segment));
    } else {
      ParquetWriter writer(store_->create(uri_of(segment)), columns, delivery.pool);
      for_each_batch([&](const arrow::RecordBatch& batch) { writer.write(batch); });
      writer.finish();
    }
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
