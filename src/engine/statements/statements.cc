#include "engine/statements/statements.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/sleep.h"
#include "base/stop.h"
#include "base/text.h"
#include "engine/statements/alterer.h"
#include "engine/stream/run_intake.h"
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

std::int64_t undelivered_rows(const TableState& table) {
  return count_rows(table.live_segments_after(table.delivered_through));
}

Wal open_wal(const Pipeline& pipeline) {
  try {
    return {pipeline.folder, pipeline.runtime.stop};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict) throw;
    throw Error(error.kind(), error.message(),
                fmt::format("Run DISABLE PIPELINE {0} first, and ENABLE PIPELINE {0} afterwards.",
                            sql_identifier(pipeline.name)));
  }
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

    Wal wal = open_wal(pipeline);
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
      case Verb::kReset: return reset(name, Forget::kProgress);
      case Verb::kDrop: return reset(name, Forget::kProgressAndSchemas);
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

  static std::string show(const std::string& name, const WalFolder& folder) {
    const WalState wal = folder.read_state();
    const auto holder = folder.journal_store().lease_holder();
    std::vector<std::string> rows;
    for (const auto& [table_name, table] : wal.tables) {
      const bool is_altering = wal.alteration && wal.alteration->table == table_name;
      rows.push_back(fmt::format("({}, {}, {}, {}, {})", quote_literal(table_name),
                                 visible_schema(table_name, table.schema).root.children.size(),
                                 table.rows, undelivered_rows(table), is_altering));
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

  std::string reset(const std::string& name, Forget what) const {
    const Pipeline pipeline(config_, name, runtime_);
    Wal wal = open_wal(pipeline);
    if (what == Forget::kProgress) {
      settle_alteration(pipeline, wal, nullptr);
    } else if (pipeline.stream_source) {
      pipeline.stream_source->tear_down(to_positions(wal.positions()));
    }
    std::int64_t rows = 0;
    std::int64_t deadletters = 0;
    for (const auto& [table_name, table] : wal.state().tables) {
      (is_deadletter_table(table_name) ? deadletters : rows) += undelivered_rows(table);
    }
    wal.reset(what);
    if (rows > 0) runtime_.log.warn("{}: dropped {}", name, counted(rows, "undelivered row"));
    return fmt::format("{}, {}::BIGINT AS dropped_rows, {}::BIGINT AS dropped_deadletters",
                       outcome(name, what == Forget::kProgress ? "reset" : "dropped"), rows,
                       deadletters);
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
