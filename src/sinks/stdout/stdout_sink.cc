#include "sinks/stdout/stdout_sink.h"

#include <arrow/record_batch.h>
#include <unistd.h>

#include "connector/sink.h"
#include "io/arrow_text.h"
#include "io/projection.h"
#include "parquet/reader.h"
#include "schema/arrow_schema.h"
#include "sinks/stdout/line_output.h"

namespace skippr {
namespace {

class StdoutSink final : public Sink {
 public:
  void deliver(const Delivery& delivery) override {
    const auto batch = delivery.batch_after(delivery.after);
    if (!batch) return;
    const auto columns = arrow_schema(delivery.schema);
    const LineOutput output(STDOUT_FILENO, delivery.context.stop);
    for (const Segment& segment : batch->segments) {
      ParquetReader reader = delivery.context.folder.read(segment);
      while (const auto rows = reader.next()) {
        std::string lines;
        append_json_lines(lines, *project(*rows, columns, {}));
        output.write(lines);
      }
    }
    output.settle();
  }

  SinkTraits traits() const override { return {.prints = true}; }
};

std::unique_ptr<Sink> make(const Options& /*options*/, const ConnectorContext& /*context*/) {
  return std::make_unique<StdoutSink>();
}

}  // namespace

Connector stdout_sink() {
  return {.spec = {.plugin = "Stdout",
                   .role = ConnectorRole::kDataSink,
                   .help = "Print each row to standard output, as a line of JSON."},
          .make_sink = make};
}

}  // namespace skippr
