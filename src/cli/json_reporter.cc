#include <chrono>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/random.h"
#include "base/time.h"
#include "cli/reporter.h"

namespace skippr::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::ordered_json;

class JsonReporter final : public Reporter {
 public:
  JsonReporter(std::string pipeline, Console* console)
      : pipeline_(std::move(pipeline)), console_(console) {}

  void started(std::string_view action) override {
    action_ = action;
    began_ = Clock::now();
    emit(action_ + "_start", Json::object());
  }

  void progressed(const Progress& progress) override {
    const auto now = Clock::now();
    if (now - last_status_ < std::chrono::seconds(1)) return;
    last_status_ = now;
    Json fields{{"read", progress.records},
                {"bytes_done", progress.bytes_done},
                {"bytes_total", progress.bytes_total},
                {"elapsed_ms", elapsed_ms()}};
    if (progress.lag) {
      fields["lag"] = progress.lag->amount;
      fields["lag_unit"] = progress.lag->unit;
    }
    emit("sync_status", fields);
  }

  void schema_changed(const std::string& table, const std::vector<SchemaChange>& changes) override {
    Json list = Json::array();
    for (const SchemaChange& change : changes) {
      list.push_back(
          {{"column", change.path}, {"type", change.type}, {"description", change.description}});
    }
    emit("schema_evolved", {{"namespace", table}, {"changes", list}});
  }

  void discovered(const std::vector<DiscoveredTable>& tables) override {
    for (const DiscoveredTable& table : tables) {
      Json fields = Json::array();
      for (const Field& field : table.schema.root.children) {
        fields.push_back({{"name", field.name}, {"field_type", describe_type(field)}});
      }
      emit("namespace_discovered",
           {{"namespace", table.name}, {"field_count", fields.size()}, {"fields", fields}});
    }
    emit("discover_complete",
         {{"namespaces_discovered", tables.size()}, {"elapsed_ms", elapsed_ms()}});
  }

  void synced(const SyncReport& report) override {
    emit("sync_complete", {{"ok", report.failures.empty()},
                           {"total_rows", report.counts.committed},
                           {"namespaces_synced", report.namespaces.size()},
                           {"elapsed_ms", report.elapsed_ms},
                           {"read", report.counts.read},
                           {"added", report.changes.added},
                           {"replaced", report.changes.replaced},
                           {"merged", report.changes.merged},
                           {"removed", report.changes.removed},
                           {"deadlettered", report.counts.deadlettered},
                           {"filtered", report.counts.filtered},
                           {"delivered", report.delivered},
                           {"rejected", report.rejected},
                           {"pending", report.pending}});
  }

  void failed(const Error& error) override {
    emit(action_ + "_error", {{"error", error.message()}, {"hint", error.hint()}});
  }

 private:
  std::int64_t elapsed_ms() const {
    return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - began_).count();
  }

  void emit(const std::string& name, const Json& fields) const {
    Json event{{"event", name},
               {"timestamp", format_timestamp(now_micros()) + 'Z'},
               {"run_id", run_id_},
               {"pipeline", pipeline_}};
    event.update(fields);
    // The console would escape some characters in a way that JSON does not know.
    const bool ascii = console_ != nullptr;
    const std::string line = event.dump(-1, ' ', ascii, Json::error_handler_t::replace);
    if (console_ != nullptr) {
      console_->print(line);
    } else {
      write_output(line + '\n');
    }
  }

  std::string pipeline_;
  Console* console_;
  std::string run_id_ = random_uuid();
  std::string action_;
  Clock::time_point began_;
  Clock::time_point last_status_;
};

}  // namespace

std::unique_ptr<Reporter> make_json_reporter(std::string pipeline, Console* console) {
  return std::make_unique<JsonReporter>(std::move(pipeline), console);
}

}  // namespace skippr::cli
