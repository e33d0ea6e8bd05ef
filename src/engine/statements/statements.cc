#include "engine/statements/statements.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/sleep.h"
#include "base/stop.h"
#include "base/text.h"
#include "engine/inspect/reconciliation.h"
#include "engine/reload_guard.h"
#include "engine/statements/alterer.h"
#include "engine/stream/run_intake.h"
#include "engine/table_rows.h"
#include "io/thread_pool.h"
#include "schema/names.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using Names = std::span<const std::string>;
using Verb = sql::PipelineStatement::Verb;
using sql::quote_literal;

constexpr std::chrono::seconds kDisableWait(10);
constexpr std::chrono::milliseconds kDisablePoll(20);

/// Case counts only where it must.
std::optional<std::string> find_name(const std::string& name, Names names) {
  if (std::ranges::contains(names, name)) return name;
  const auto found = std::ranges::find_if(
      names, [&](const std::string& known) { return equals_ignoring_case(known, name); });
  return found == names.end() ? std::nullopt : std::optional(*found);
}

std::string require_name(const std::string& name, Names names, std::string_view what) {
  if (auto found = find_name(name, names)) return *found;
  throw Error(ErrorKind::kConfig, fmt::format("there is no {} '{}'", what, name),
              suggest(name, names));
}

std::vector<std::string> namespaces_of(const WalState& wal) {
  std::vector<std::string> names;
  for (const auto& [name, table] : wal.tables) {
    if (!is_deadletter_table(name)) names.push_back(name);
  }
  return names;
}

std::int64_t undelivered_rows(const WalState& wal, const std::string& table) {
  return rows_after(wal, table, wal.tables.at(table).delivered_through);
}

Wal open_wal(const std::string& pipeline, const WalFolder& folder, const std::stop_token& stop) {
  try {
    return {folder, stop};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict) throw;
    throw Error(error.kind(), error.message(),
                fmt::format("Run DISABLE PIPELINE {0} first, and ENABLE PIPELINE {0} afterwards.",
                            sql_identifier(pipeline)));
  }
}

/// The rows that only the WAL has.
struct Backlog {
  explicit Backlog(const WalState& wal) {
    for (const auto& [name, table] : wal.tables) {
      (is_deadletter_table(name) ? deadletters : rows) += undelivered_rows(wal, name);
    }
  }

  std::int64_t rows = 0;
  std::int64_t deadletters = 0;
};

/// Not even a source of files can be trusted to give the rows again: files go, and `write` adds
/// rows that are in none.
void refuse_to_discard(const Backlog& backlog, const ResolvedPipeline& pipeline, Forget what) {
  const bool loses_deadletters = backlog.deadletters > 0 && pipeline.deadletter_sink;
  if (backlog.rows == 0 && !loses_deadletters) return;
  const char* cure = backlog.rows > 0 && !pipeline.data_sink
                         ? "To load the source again, use `skipprd sync --full-refresh`."
                         : "Deliver them first, with `skipprd sync --once`.";
  throw Error(
      ErrorKind::kConfig,
      fmt::format("the WAL of {} has the only copy of {}", pipeline.name,
                  backlog.rows > 0 ? counted(backlog.rows, "row")
                                   : counted(backlog.deadletters, "deadletter")),
      fmt::format(
          "{} To discard them: {} PIPELINE {} FORCE",
          pipeline.data_source ? cure : "A `write`, even of no records, delivers them to a sink.",
          what == Forget::kProgress ? "RESET" : "DROP", sql_identifier(pipeline.name)));
}

std::string describe(const ColumnEdit& edit, const Alteration& alteration) {
  const std::string& column = locate(alteration.before, edit.column).back()->name;
  switch (edit.action) {
    case ColumnEdit::Action::kRename:
      return fmt::format("renamed {} to {}", column, edit.other.back());
    case ColumnEdit::Action::kMerge:
      return fmt::format("merged {} into {}", column, edit.other.back());
    case ColumnEdit::Action::kDrop: return fmt::format("dropped {}", column);
    case ColumnEdit::Action::kRetype:
      return fmt::format("changed {} to {}", column, to_string(edit.type));
  }
  std::unreachable();
}

/// Each statement gives its result as a SELECT of constants.
class Runner {
 public:
  Runner(const Config& config, Names pipelines, const Runtime& runtime)
      : config_(config), pipelines_(pipelines), runtime_(runtime) {}

  std::string operator()(const sql::AlterTable& statement) const {
    const auto& names = statement.table;
    // As in a query, the tables of a lone pipeline need no prefix.
    const bool lacks_pipeline =
        names.size() == 1 && pipelines_.size() == 1 && !find_name(names[0], pipelines_);
    const Pipeline pipeline(
        config_, lacks_pipeline ? pipelines_[0] : require_name(names[0], pipelines_, "pipeline"),
        runtime_);
    const bool lacks_table = names.size() == 1 && !lacks_pipeline;
    const std::string table = choose_table(pipeline, lacks_table ? "" : names.back());

    Wal wal = open_wal(pipeline.name, pipeline.folder, runtime_.stop);
    ThreadPool pool(pipeline.settings.threads);
    settle_alteration(pipeline, wal, &pool);
    require_name(table, namespaces_of(wal.state()), "table");
    try {
      const Alteration alteration = alter_table(pipeline, wal, pool, table, statement.edit);
      return fmt::format(R"(SELECT {} AS pipeline, {} AS "table", {} AS result)",
                         quote_literal(pipeline.name), quote_literal(table),
                         quote_literal(describe(statement.edit, alteration)));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      throw error.at(fmt::format("cannot alter {}.{}", pipeline.name, table));
    }
  }

  std::string operator()(const sql::PipelineStatement& statement) const {
    const std::string name = require_name(statement.pipeline, pipelines_, "pipeline");
    const WalFolder folder = state_folder(config_.resolve(name, {}), runtime_);
    // This refuses a folder of a newer format, where even a flag may mean something else.
    folder.read_state();
    switch (statement.verb) {
      case Verb::kShow: return show(name, folder);
      case Verb::kEnable: folder.set_disabled(false); return outcome(name, "enabled");
      case Verb::kDisable: return outcome(name, disable(folder));
      case Verb::kReset: return reset(name, folder, Forget::kProgress, statement.force);
      case Verb::kDrop: return reset(name, folder, Forget::kProgressAndSchemas, statement.force);
    }
    std::unreachable();
  }

 private:
  static std::string outcome(const std::string& pipeline, std::string_view result) {
    return fmt::format("SELECT {} AS pipeline, {} AS result", quote_literal(pipeline),
                       quote_literal(result));
  }

  /// An empty `name` means the only one.
  static std::string choose_table(const Pipeline& pipeline, const std::string& name) {
    const auto tables = namespaces_of(pipeline.folder.read_state());
    if (tables.empty()) {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the pipeline {} has no tables yet", pipeline.name),
                  "Run `skipprd discover` or `skipprd sync --once` first.");
    }
    if (!name.empty()) return require_name(name, tables, "table");
    if (tables.size() == 1) return tables[0];
    throw Error(ErrorKind::kConfig, fmt::format("{} has several tables", pipeline.name),
                fmt::format("Name one, as in {}.", sql_table_name(pipeline.name, tables[0])));
  }

  /// Leaves out the tables that cannot be counted. The rest of SHOW needs no sink.
  std::map<std::string, std::int64_t> count_tables(const std::string& name, const WalFolder& folder,
                                                   const WalState& wal) const {
    std::map<std::string, std::int64_t> counts;
    const auto warn = [&](const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw Error(error);
      runtime_.log.warn("cannot count rows of {}: {}", name, error.message());
    };
    if (wal.tables.empty()) return counts;
    try {
      const ResolvedPipeline resolved = config_.resolve(name, {ConnectorRole::kDataSink});
      const auto sink = make_sink(resolved.data_sink, resolved, runtime_);
      for (const auto& [table, state] : wal.tables) {
        try {
          const auto rows =
              count_table_rows(resolved, folder, sink.get(), wal, table, runtime_.stop);
          if (rows) counts[table] = *rows;
        } catch (const Error& error) {
          // Each table of a sink that is down would wait as long to fail.
          if (error.kind() != ErrorKind::kCorruptState) throw;
          warn(error);
        }
      }
    } catch (const Error& error) {
      warn(error);
    }
    return counts;
  }

  std::string show(const std::string& name, const WalFolder& folder) const {
    const WalState wal = folder.read_state();
    const auto counts = count_tables(name, folder, wal);
    const auto holder = folder.journal_store().lease_holder();
    std::vector<std::string> rows;
    for (const auto& [table_name, table] : wal.tables) {
      const bool is_altering = wal.alteration && wal.alteration->table == table_name;
      const auto count = counts.find(table_name);
      rows.push_back(fmt::format("({}, {}, {}, {}, {})", quote_literal(table_name),
                                 visible_schema(table_name, table.schema).root.children.size(),
                                 count == counts.end() ? "NULL" : fmt::to_string(count->second),
                                 undelivered_rows(wal, table_name), is_altering));
    }
    if (rows.empty()) rows.emplace_back("(NULL, 0, 0, 0, false)");
    return fmt::format(
        "SELECT {} AS pipeline, '{}' AS status, {}::VARCHAR AS running_in, {}::BIGINT AS "
        R"(last_commit, a::VARCHAR AS "table", b::BIGINT AS columns, c::BIGINT AS rows, )"
        "d::BIGINT AS undelivered_rows, e AS altering FROM (VALUES {}) AS tables(a, b, c, d, e)",
        quote_literal(name), folder.is_disabled() ? "disabled" : "enabled",
        holder ? quote_literal(*holder) : "NULL", wal.last_commit, fmt::join(rows, ", "));
  }

  std::string disable(const WalFolder& folder) const {
    folder.set_disabled(true);
    const auto deadline = std::chrono::steady_clock::now() + kDisableWait;
    while (const auto holder = folder.journal_store().lease_holder()) {
      if (std::chrono::steady_clock::now() > deadline) {
        return fmt::format("disabled, but still running in {}", *holder);
      }
      sleep_unless_stopped(folder.is_shared() ? 10 * kDisablePoll : kDisablePoll, runtime_.stop);
      throw_if_stopped(runtime_.stop);
    }
    return "disabled";
  }

  std::string reset(const std::string& name, const WalFolder& folder, Forget what,
                    bool force) const {
    // One that is only written to has no source, so nothing to read again or to tear down.
    std::optional<Pipeline> pipeline;
    if (config_.resolve(name, {}).options.has("data_source")) {
      pipeline.emplace(config_, name, runtime_);
    }
    const ResolvedPipeline resolved =
        pipeline
            ? pipeline->resolved
            : config_.resolve(name, {ConnectorRole::kDataSink, ConnectorRole::kDeadletterSink});
    Wal wal = open_wal(name, folder, runtime_.stop);
    if (pipeline && what == Forget::kProgress) settle_alteration(*pipeline, wal, nullptr);
    const Backlog backlog(wal.state());
    if (!force) refuse_to_discard(backlog, resolved, what);
    if (pipeline && pipeline->stream_source && what == Forget::kProgressAndSchemas) {
      pipeline->stream_source->tear_down(to_positions(wal.positions()));
    }
    if (pipeline) guard_against_reloads(*pipeline, wal);
    wal.reset(what);
    if (backlog.rows > 0) {
      runtime_.log.warn("{}: dropped {}", name, counted(backlog.rows, "undelivered row"));
    }
    return fmt::format("{}, {}::BIGINT AS dropped_rows, {}::BIGINT AS dropped_deadletters",
                       outcome(name, what == Forget::kProgress ? "reset" : "dropped"), backlog.rows,
                       backlog.deadletters);
  }

  const Config& config_;
  Names pipelines_;
  const Runtime& runtime_;
};

}  // namespace

std::unique_ptr<sql::Result> run_statements(std::span<const sql::Statement> statements,
                                            const Config& config, Names pipelines,
                                            const Runtime& runtime) {
  std::string select;
  for (std::size_t done = 0; done < statements.size(); ++done) {
    try {
      select = std::visit(Runner(config, pipelines, runtime), statements[done]);
    } catch (const Error& error) {
      if (done == 0) throw;
      throw error.at(fmt::format("after {} ran", counted(done, "statement")));
    }
  }
  return std::make_unique<sql::Result>(std::vector<sql::Snapshot>(), select,
                                       sql::DatabaseOptions{.threads = 1}, runtime.stop);
}

}  // namespace skippr
