#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "config/config.h"
#include "engine/inspect/doctor.h"
#include "engine/pipeline.h"
#include "engine/report.h"
#include "sql/result.h"

namespace skippr {

class Workers;
struct Verification;

/// One pipeline of a config: all that the CLI and the Python module can do with it.
///
/// A Session keeps a copy of the config and no other state, so its members may be called from
/// several threads at once; the lease lets one of them write at a time. They throw only Error.
class Session {
 public:
  /// Throws kConfig if there is no such pipeline. Other faults wait for the call that they affect.
  Session(Config config, std::string pipeline, Runtime runtime = {});

  const std::string& pipeline() const { return pipeline_; }

  /// See engine/inspect/doctor.h.
  std::vector<Check> doctor(const std::stop_token& stop = {}) const;

  /// See engine/inspect/verify.h.
  Verification verify(const std::stop_token& stop = {}, bool accept = false) const;

  /// See engine/inspect/verify_source.h.
  Verification verify_source(bool repair, const std::stop_token& stop = {}) const;

  // See engine/run.h.
  Discovery preview(const RunHooks& hooks = {}) const;
  /// The same, except that it throws the failures.
  std::vector<DiscoveredTable> discover(const RunHooks& hooks = {}) const;
  SyncReport sync_once(const RunHooks& hooks = {}) const;
  SyncReport full_refresh(const std::vector<std::string>& tables, bool force,
                          const RunHooks& hooks = {}) const;
  /// A single sync whose files `workers` read. See engine/distributed/driver.h.
  SyncReport sync_on(Workers& workers, const RunHooks& hooks = {}) const;
  /// See engine/service.h.
  SyncReport sync(const RunHooks& hooks) const;
  /// A single sync that reads `records` in place of the config's source.
  SyncReport write(std::unique_ptr<StreamSource> records, const RunHooks& hooks = {}) const;
  SyncReport replay(const RunHooks& hooks = {}) const;

  /// Whether its rows go to standard output. False if its config is at fault.
  bool prints() const;

  /// The stored schema of each namespace.
  std::map<std::string, Schema> schemas() const;

  /// Runs SQL, or statements of our own, on this pipeline. `stop` serves for as long as the result
  /// lives.
  std::unique_ptr<sql::Result> query(const std::string& sql,
                                     const std::stop_token& stop = {}) const;

  /// All rows of one namespace, or of them all, united by column name.
  std::unique_ptr<sql::Result> df(const std::optional<std::string>& name,
                                  const std::stop_token& stop = {}) const;

  /// Runs SQL over whichever pipelines of `config` it names, or over all if it names none.
  static std::unique_ptr<sql::Result> query_across(const Config& config, const std::string& sql,
                                                   const Runtime& runtime,
                                                   const std::stop_token& stop);

 private:
  Config config_;
  std::string pipeline_;
  Runtime runtime_;
};

}  // namespace skippr
