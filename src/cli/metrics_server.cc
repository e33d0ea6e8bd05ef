#include "cli/metrics_server.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/inspect/status.h"

namespace skippr::cli {
namespace {

constexpr std::string_view kAddressKey = "metrics_address";

/// Prometheus's text format, which wants each metric's samples together.
class Exposition {
 public:
  template <typename Number>
  void add(const std::string& name, std::string_view help, const std::string& labels,
           Number value) {
    std::string& lines = metrics_[name];
    if (lines.empty()) {
      lines = fmt::format("# HELP skippr_{0} {1}\n# TYPE skippr_{0} {2}\n", name, help,
                          name.ends_with("_total") ? "counter" : "gauge");
    }
    lines += fmt::format("skippr_{}{{{}}} {}\n", name, labels, value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : metrics_) all += lines;
    return all;
  }

 private:
  std::map<std::string, std::string> metrics_;
};

std::string label(std::string_view name, std::string_view value) {
  std::string escaped;
  for (const char byte : value) {
    if (byte == '\\' || byte == '"' || byte == '\n') escaped += '\\';
    escaped += byte == '\n' ? 'n' : byte;
  }
  return fmt::format("{}=\"{}\"", name, escaped);
}

void add_status(Exposition& out, const std::string& pipeline, const PipelineStatus& status) {
  const auto seconds = [](std::int64_t millis) { return static_cast<double>(millis) / 1000; };
  out.add("disabled", "1 while DISABLE PIPELINE is in force.", pipeline,
          status.is_disabled ? 1 : 0);
  out.add("commits_total", "Commits to the WAL.", pipeline, status.commits);
  for (const auto& [table, rows] : status.committed_rows) {
    out.add("rows_total", "Rows committed since the table was last replaced.",
            pipeline + ',' + label("namespace", table), rows);
  }
  out.add("backlog_rows", "Committed rows that a sink is owed.", pipeline, status.backlog.rows);
  out.add("backlog_bytes", "Their size in the WAL.", pipeline, status.backlog.bytes);
  out.add("backlog_age_seconds", "How long the oldest of them has waited.", pipeline,
          seconds(status.backlog.age_ms));

  const auto own = std::ranges::find(status.runs, std::int64_t{::getpid()}, &RunRecord::pid);
  if (own == status.runs.end()) return;
  const RecordCounts& durable = own->progress.durable;
  for (const auto& [outcome, records] :
       {std::pair{"committed", durable.committed}, std::pair{"deadlettered", durable.deadlettered},
        std::pair{"filtered", durable.filtered}}) {
    out.add("records_total", "Records since the sync began, by what became of them.",
            pipeline + ',' + label("outcome", outcome), records);
  }
  out.add("errors_total", "Errors since the sync began, retried ones included.", pipeline,
          own->errors);
  if (own->last_error) {
    out.add("last_error_timestamp_seconds", "When the last of them happened.", pipeline,
            own->last_error->at_ms / 1000);
  }
  if (const std::optional<Lag>& lag = own->progress.lag) {
    out.add("source_lag_" + lag->unit, "What the source has that is not read yet.", pipeline,
            lag->amount);
  }
}

/// The `skippr` section is resolved along with a pipeline. Any will do.
std::optional<Options> skippr_section(const Config& config, std::span<const std::string> names) {
  for (const std::string& name : names) {
    try {
      return config.resolve(name, {}).skippr;
    } catch (const Error&) {
      // That pipeline's own sync tells of this, and must not keep the others from running.
    }
  }
  return std::nullopt;
}

http::Response plain(int status, std::string body, const char* type = "text/plain; charset=utf-8") {
  http::Response response{.status = status, .body = std::move(body)};
  response.headers.emplace_back("Content-Type", type);
  return response;
}

}  // namespace

MetricsServer::MetricsServer(Config config, std::span<const Session> sessions, Console& console)
    : config_(std::move(config)) {
  for (const Session& session : sessions) pipelines_.push_back(session.pipeline());
  const std::optional<Options> skippr = skippr_section(config_, pipelines_);
  if (!skippr || !skippr->has(kAddressKey)) return;
  const auto address = http::Address::parse(skippr->text(kAddressKey));
  if (!address) {
    skippr->reject(kAddressKey, "this is not an IP address and a port",
                   "Write it like 127.0.0.1:9464, or 0.0.0.0:9464 to let other machines in.");
  }
  try {
    server_ = std::make_unique<http::Server>(
        http::ServerSettings{.address = *address},
        [this](const http::Incoming& request) { return answer(request); });
  } catch (const Error& error) {
    skippr->reject(kAddressKey, error.message(), error.hint());
  }
  console.print("serving /metrics and /health on http://" + server_->address().to_string());
}

void MetricsServer::note_failed(const std::string& pipeline) {
  const std::scoped_lock lock(mutex_);
  failed_.insert(pipeline);
}

std::set<std::string> MetricsServer::failed() const {
  const std::scoped_lock lock(mutex_);
  return failed_;
}

http::Response MetricsServer::answer(const http::Incoming& request) const {
  if (request.method != "GET" && request.method != "HEAD") {
    http::Response refusal = plain(405, "use GET\n");
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }
  if (request.path == "/metrics") {
    return plain(200, metrics(), "text/plain; version=0.0.4; charset=utf-8");
  }
  if (request.path != "/health") return plain(404, "there are only /metrics and /health\n");
  std::string faults;
  for (const std::string& name : failed()) faults += printable(name) + " has stopped\n";
  return faults.empty() ? plain(200, "ok\n") : plain(503, faults);
}

std::string MetricsServer::metrics() const {
  const std::set<std::string> stopped = failed();
  Exposition out;
  for (const std::string& name : pipelines_) {
    const std::string pipeline = label("pipeline", name);
    bool is_up = !stopped.contains(name);
    try {
      add_status(out, pipeline, read_status(config_, name));
    } catch (const Error&) {
      is_up = false;
    }
    out.add("up", "0 if the pipeline has stopped on an error, or its state cannot be read.",
            pipeline, is_up ? 1 : 0);
  }
  return out.text();
}

}  // namespace skippr::cli
