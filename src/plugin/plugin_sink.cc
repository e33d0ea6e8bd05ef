#include "plugin/plugin_sink.h"

#include <optional>
#include <utility>

#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <fmt/format.h>

#include "io/arrow_status.h"
#include "plugin/batch_description.h"
#include "plugin/batch_rows.h"
#include "plugin/host.h"

namespace skippr::plugin {
namespace {

/// One instance of a plugin's sink, opened on first use.
class Instance {
 public:
  explicit Instance(const Configured& plugin)
      : name_(plugin.library.spec.plugin),
        sink_(*plugin.library.sink),
        host_(plugin.library.spec, plugin.options) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() {
    if (handle_) sink_.close(*handle_);
  }

  bool supports(WritePolicy policy) const { return (sink_.policies & to_plugin(policy)) != 0; }
  const std::vector<std::filesystem::path>& paths() const { return host_.paths(); }

  Landed probe(const std::string& table) {
    SkipprMarker marker{};
    host_.check(sink_.read_marker(handle(), table.c_str(), &marker));
    return {.where = fmt::format("the {} table {}", name_, table), .marker = from_plugin(marker)};
  }

  void deliver(const Delivery& delivery) {
    if (breach_) throw Error(*breach_);
    Landed table = probe(delivery.name);
    while (const auto batch = delivery.next_batch(table.marker, table.where)) {
      apply(delivery, *batch, table.marker);
      // The WAL gives up these rows on the strength of the marker, so it is read back.
      table = probe(delivery.name);
      if (!table.marker || table.marker->wal_id != batch->marker.wal_id ||
          table.marker->commit < batch->marker.commit) {
        fail_contract("did not store the batch's marker");
      }
    }
  }

 private:
  void* handle() {
    if (!handle_) {
      void* opened = nullptr;
      host_.check(sink_.open(&host_, &opened));
      handle_ = opened;
    }
    return *handle_;
  }

  void apply(const Delivery& delivery, const Batch& batch, const std::optional<Marker>& previous) {
    if (!supports(batch.policy) || (batch.key && !supports(WritePolicy::kMergeByKey))) {
      const WritePolicy lacking = supports(batch.policy) ? WritePolicy::kMergeByKey : batch.policy;
      throw Error(ErrorKind::kConfig,
                  fmt::format("{} cannot apply rows written under {}", name_, name_of(lacking)),
                  "Deliver them to a sink that can.");
    }
    const BatchDescription description(delivery, batch);
    const auto rows = std::make_shared<BatchRows>(delivery, batch, sink_.text_types);
    ArrowArrayStream stream{};
    check(arrow::ExportRecordBatchReader(rows, &stream), "hand rows to a plugin");
    const SkipprBatch request = description.with(previous, stream);
    const int status = sink_.apply(handle(), &request);
    ArrowArrayStreamRelease(&stream);
    if (status != 0) rows->rethrow();
    host_.check(status);
    if (!rows->is_exhausted()) fail_contract("reported success without reading every row");
  }

  /// From then on its markers mean nothing, so every delivery fails.
  [[noreturn]] void fail_contract(std::string_view fault) {
    throw Error(breach_.emplace(
        ErrorKind::kCorruptState, fmt::format("{} {}", name_, fault),
        "Tell the plugin's author, and check the table and its marker before you sync again."));
  }

  std::string name_;
  const SkipprSink& sink_;
  Host host_;
  std::optional<void*> handle_;
  std::optional<Error> breach_;
};

class PluginSink final : public Sink {
 public:
  explicit PluginSink(std::function<Configured()> load) : load_(std::move(load)) {}

  void deliver(const Delivery& delivery) override { instance().deliver(delivery); }
  std::optional<Landed> probe(const std::string& table) override { return instance().probe(table); }
  SinkTraits traits() const override {
    SinkTraits traits{.policies = {std::from_range, kWritePolicies}};
    std::erase_if(traits.policies,
                  [&](WritePolicy policy) { return !instance().supports(policy); });
    return traits;
  }

  std::vector<std::filesystem::path> local_paths() const override { return instance().paths(); }

 private:
  Instance& instance() const { return instance_ ? *instance_ : instance_.emplace(load_()); }

  std::function<Configured()> load_;
  mutable std::optional<Instance> instance_;
};

}  // namespace

std::unique_ptr<Sink> make_plugin_sink(std::function<Configured()> load) {
  return std::make_unique<PluginSink>(std::move(load));
}

}  // namespace skippr::plugin
