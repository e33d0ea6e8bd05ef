#include <memory>
#include <mutex>
#include <utility>

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "engine/distributed/workers.h"
#include "engine/inspect/verify.h"
#include "engine/session.h"
#include "engine/stream/record_writer.h"
#include "io/arrow_status.h"
#include "python/bindings.h"
#include "python/engine_call.h"

namespace skippr::python {
namespace {

namespace nb = nanobind;

/// Batches that any Arrow library can take through the C stream interface.
struct Batches {
  std::shared_ptr<arrow::Schema> schema;
  arrow::RecordBatchVector batches;

  nb::capsule to_stream(nb::handle /*requested_schema*/) const {
    constexpr std::string_view kAction = "hand rows to Python";
    auto stream = std::make_unique<ArrowArrayStream>();
    check(arrow::ExportRecordBatchReader(
              check(arrow::RecordBatchReader::Make(batches, schema), kAction), stream.get()),
          kAction);
    return {
        stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
          const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
          if (owned->release != nullptr) owned->release(owned.get());
        }};
  }
};

/// A running query.
class Cursor {
 public:
  template <typename Start>
  Cursor(std::shared_ptr<LogRelay> log, Start start)
      : log_(std::move(log)),
        result_(call_engine(*log_, stop_, [&] { return start(stop_.get_token()); })),
        schema_(result_->schema()) {}

  /// The next batches, with at least `rows` rows unless the result ends first.
  Batches fetch(std::int64_t rows) {
    return call_engine(*log_, stop_, [&] {
      const std::scoped_lock lock(mutex_);
      Batches fetched{schema_};
      while (rows > 0 && result_) {
        if (auto batch = next()) {
          rows -= batch->num_rows();
          fetched.batches.push_back(std::move(batch));
        } else {
          result_.reset();  // Lets go of the WAL's files without waiting for the collector.
        }
      }
      return fetched;
    });
  }

 private:
  /// A failed query lets go of the WAL's files at once, since a traceback may keep the cursor.
  std::shared_ptr<arrow::RecordBatch> next() {
    try {
      return result_->next();
    } catch (const Error&) {
      result_.reset();
      throw;
    }
  }

  std::shared_ptr<LogRelay> log_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::unique_ptr<sql::Result> result_;
  std::shared_ptr<arrow::Schema> schema_;
};

nb::dict to_dict(const SyncReport& report) {
  report.throw_if_failed();
  nb::dict counts;
  counts["read"] = report.counts.read;
  counts["total_rows"] = report.counts.committed;
  counts["added"] = report.changes.added;
  counts["replaced"] = report.changes.replaced;
  counts["merged"] = report.changes.merged;
  counts["removed"] = report.changes.removed;
  counts["deadlettered"] = report.counts.deadlettered;
  counts["filtered"] = report.counts.filtered;
  counts["delivered"] = report.delivered;
  counts["rejected"] = report.rejected;
  counts["pending"] = report.pending;
  counts["namespaces_synced"] = report.namespaces.size();
  counts["elapsed_ms"] = report.elapsed_ms;
  return counts;
}

/// Python's own loop feeds it, so the user's iterator never runs beneath a C++ frame.
class BoundWriter {
 public:
  BoundWriter(std::shared_ptr<LogRelay> log, const Session& session,
              const std::optional<std::string>& name, RunHooks hooks)
      : log_(std::move(log)) {
    hooks.stop = stop_.get_token();
    writer_ = std::make_unique<RecordWriter>(session, name, std::move(hooks));
  }
  BoundWriter(const BoundWriter&) = delete;
  BoundWriter& operator=(const BoundWriter&) = delete;
  ~BoundWriter() { abandon(); }

  void wait_until_ready() {
    call_engine(*log_, stop_, [&] { writer_->wait_until_ready(); });
  }

  void add_lines(const nb::bytes& lines) {
    const std::string_view text(lines.c_str(), lines.size());
    call_engine(*log_, stop_, [&] { writer_->add_lines(std::string(text)); });
  }

  /// Takes the capsules of `__arrow_c_array__`.
  void add_rows(const nb::capsule& schema, const nb::capsule& array) {
    const Rows rows = check(arrow::ImportRecordBatch(static_cast<ArrowArray*>(array.data()),
                                                     static_cast<ArrowSchema*>(schema.data())),
                            "take rows from Python", ErrorKind::kSource);
    call_engine(*log_, stop_, [&] { writer_->add_rows(rows); });
  }

  nb::dict commit() try {
    return to_dict(call_engine(*log_, stop_, [&] { return writer_->commit(); }));
  } catch (const nb::python_error& raised) {
    // A signal handler's exception must go on, even if it comes after the commit.
    raised.value().attr("committed_rows") = writer_->committed().committed;
    log_->flush();
    throw;
  }

  /// Drops whatever is not committed, and lets go of the lease. No other call may follow.
  void abandon() {
    if (!writer_) return;
    without_gil([&] {
      stop_.request_stop();
      writer_.reset();
    });
  }

 private:
  std::shared_ptr<LogRelay> log_;
  std::stop_source stop_;
  std::unique_ptr<RecordWriter> writer_;
};

class BoundSession {
 public:
  BoundSession(const Config& config, std::string pipeline)
      : session_(config, std::move(pipeline), {.log = log_->logger()}) {}

  nb::dict doctor() const {
    std::stop_source stop;
    const auto checks = call_engine(*log_, stop, [&] { return session_.doctor(stop.get_token()); });
    nb::list list;
    for (const Check& check : checks) {
      const nb::dict item;
      item["name"] = check.name;
      item["ok"] = check.ok();
      item["severity"] = to_string(check.severity);
      item["message"] = check.message;
      item["hint"] = check.hint;
      list.append(item);
    }
    nb::dict report;
    report["ok"] = all_ok(checks);
    report["checks"] = list;
    return report;
  }

  std::string verify(bool accept) const {
    std::stop_source stop;
    return to_json(
        call_engine(*log_, stop, [&] { return session_.verify(stop.get_token(), accept); }));
  }

  std::string verify_source(bool repair) const {
    std::stop_source stop;
    return to_json(
        call_engine(*log_, stop, [&] { return session_.verify_source(repair, stop.get_token()); }));
  }

  nb::dict discover() const {
    nb::dict tables;
    for (const DiscoveredTable& table : run(&Session::discover)) {
      const nb::dict columns;
      for (const Field& field : table.schema.root.children)
        columns[field.name.c_str()] = describe_type(field);
      tables[table.name.c_str()] = columns;
    }
    return tables;
  }

  nb::dict sync_once() const { return to_dict(run(&Session::sync_once)); }
  nb::dict sync_on(Workers& workers) const {
    return to_dict(run([&](const Session& session, const RunHooks& hooks) {
      return session.sync_on(workers, hooks);
    }));
  }
  nb::dict sync(std::stop_source& stop) const { return to_dict(run(&Session::sync, stop)); }
  nb::dict full_refresh(const std::vector<std::string>& tables, bool force) const {
    return to_dict(run([&](const Session& session, const RunHooks& hooks) {
      return session.full_refresh(tables, force, hooks);
    }));
  }
  nb::dict replay() const { return to_dict(run(&Session::replay)); }

  std::unique_ptr<BoundWriter> writer(const std::optional<std::string>& name) const {
    return std::make_unique<BoundWriter>(log_, session_, name, logging_hooks());
  }

  std::unique_ptr<Cursor> query(const std::string& sql) const {
    return std::make_unique<Cursor>(
        log_, [&](const std::stop_token& stop) { return session_.query(sql, stop); });
  }

  std::unique_ptr<Cursor> df(const std::optional<std::string>& name) const {
    return std::make_unique<Cursor>(
        log_, [&](const std::stop_token& stop) { return session_.df(name, stop); });
  }

 private:
  /// They may outlive the session.
  RunHooks logging_hooks() const {
    RunHooks hooks;
    hooks.on_failure = [log = log_->logger()](const Error& error) { log.warn("{}", error.what()); };
    hooks.on_schema_change = [log = log_->logger(), pipeline = session_.pipeline()](
                                 const std::string& table,
                                 const std::vector<SchemaChange>& changes) {
      for (const SchemaChange& change : changes) {
        if (change.advice.empty()) log.info("{}.{}: {}", pipeline, table, change.description);
      }
    };
    return hooks;
  }

  template <typename Action>
  std::invoke_result_t<Action, const Session&, const RunHooks&> run(
      Action action, std::stop_source stop = {}) const {
    RunHooks hooks = logging_hooks();
    hooks.stop = stop.get_token();
    return call_engine(*log_, stop, [&] { return std::invoke(action, session_, hooks); });
  }

  std::shared_ptr<LogRelay> log_ = std::make_shared<LogRelay>();
  Session session_;
};

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<Batches>(module, "Batches")
      .def("__arrow_c_stream__", &Batches::to_stream, nb::arg("requested_schema") = nb::none());
  nb::class_<std::stop_source>(module, "Stop")
      .def(nb::init<>())
      .def("request", &std::stop_source::request_stop);
  nb::class_<Cursor>(module, "Cursor").def("fetch", &Cursor::fetch);
  nb::class_<BoundWriter>(module, "Writer")
      .def("wait_until_ready", &BoundWriter::wait_until_ready)
      .def("add_lines", &BoundWriter::add_lines)
      .def("add_rows", &BoundWriter::add_rows)
      .def("commit", &BoundWriter::commit)
      .def("abandon", &BoundWriter::abandon);
  nb::class_<BoundSession>(module, "Session")
      .def(nb::init<const Config&, std::string>())
      .def("doctor", &BoundSession::doctor)
      .def("verify", &BoundSession::verify)
      .def("verify_source", &BoundSession::verify_source)
      .def("discover", &BoundSession::discover)
      .def("sync_once", &BoundSession::sync_once)
      .def("sync_on", &BoundSession::sync_on)
      .def("sync", &BoundSession::sync)
      .def("full_refresh", &BoundSession::full_refresh)
      .def("replay", &BoundSession::replay)
      .def("writer", &BoundSession::writer, nb::arg("name").none())
      .def("query", &BoundSession::query)
      .def("df", &BoundSession::df, nb::arg("name").none());
}

}  // namespace skippr::python
