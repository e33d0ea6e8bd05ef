#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/console.h"
#include "engine/session.h"
#include "net/http/server.h"

namespace skippr::cli {

/// Serves `/metrics` and `/health` for a continuous sync, if `skippr.metrics_address` is set.
class MetricsServer {
 public:
  /// Says on `console` where it listens. Throws kConfig if it cannot.
  MetricsServer(Config config, std::span<const Session> sessions, Console& console);

  /// The pipeline has ended on an error that needs a person.
  void note_failed(const std::string& pipeline);

 private:
  std::set<std::string> failed() const;
  http::Response answer(const http::Incoming& request) const;
  std::string metrics() const;

  Config config_;
  std::vector<std::string> pipelines_;
  mutable std::mutex mutex_;
  std::set<std::string> failed_;
  std::unique_ptr<http::Server> server_;
};

}  // namespace skippr::cli
