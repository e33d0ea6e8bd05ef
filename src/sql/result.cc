#include "sql/result.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "schema/names.h"
#include "sql/plan.h"
#include "sql/remote_access.h"

namespace skippr::sql {
namespace {

/// The schema, which is to say the pipeline, that DuckDB's error says does not exist.
std::optional<std::string_view> missing_schema(std::string_view message) {
  constexpr std::string_view kLead = "because schema \"";
  const std::size_t lead = message.find(kLead);
  if (!message.starts_with("Catalog Error") || lead == std::string_view::npos) return std::nullopt;
  message.remove_prefix(lead + kLead.size());
  return message.substr(0, message.find('"'));
}

/// Whether DuckDB's error is about a statement that took one of our views for a table.
bool is_change_to_view(std::string_view message) {
  constexpr std::array kPhrases = {" base table", " is not an table", " is of type View"};
  const std::string_view first_line = message.substr(0, message.find('\n'));
  return std::ranges::any_of(kPhrases, [&](const char* each) { return first_line.contains(each); });
}

RemoteFolders remote_folders(const std::vector<Snapshot>& snapshots) {
  RemoteFolders folders;
  for (const Snapshot& snapshot : snapshots) {
    for (const TableView& table : snapshot.tables) add_remote_folders(table, folders);
  }
  return folders;
}

DatabaseOptions suited_to(const std::vector<Snapshot>& snapshots, DatabaseOptions options) {
  options.httpfs = !remote_folders(snapshots).empty();
  return options;
}

}  // namespace

Result::Result(std::vector<Snapshot> snapshots, const std::string& sql,
               const DatabaseOptions& options, std::stop_token stop)
    : snapshots_(std::move(snapshots)), database_(suited_to(snapshots_, options), std::move(stop)) {
  if (const auto folders = remote_folders(snapshots_); !folders.empty()) {
    grant_remote_access(database_, folders);
  }
  for (const Snapshot& snapshot : snapshots_) {
    database_.execute("CREATE SCHEMA IF NOT EXISTS memory." + quote_identifier(snapshot.pipeline));
  }
  if (snapshots_.size() == 1) {
    const std::string path = "main," + quote_identifier(snapshots_[0].pipeline);
    database_.execute("SET search_path = " + quote_literal(path));
  }
  drop_unread_columns(sql);
  const std::vector<Filter> filters = find_filters(sql);
  // Statistics leave out NaN, so scans take it for the upper bound of any floating-point column.
  // This optimiser would return that bound as the column's maximum.
  constexpr std::array kMaximaUsers = {"max", "summarize", "histogram"};
  if (std::ranges::any_of(kMaximaUsers, std::bind_front(mentions, sql))) {
    database_.execute("SET disabled_optimizers = 'statistics_propagation'");
  }
  create_views([&](const TableView& table, std::size_t index) {
    return select_table(table, filters.empty() ? Filter() : filters[index]);
  });
  try {
    database_.execute(sql);
  } catch (const Error& error) {
    if (const auto name = missing_schema(error.message())) {
      std::vector<std::string> pipelines(snapshots_.size());
      std::ranges::transform(snapshots_, pipelines.begin(), &Snapshot::pipeline);
      throw Error(error.kind(), error.message(), suggest(*name, pipelines));
    }
    if (is_change_to_view(error.message())) {
      throw Error(error.kind(), error.message(),
                  "Rows change only through a pipeline: use a `write_policy` that merges or "
                  "replaces, or load the table again with `sync --full-refresh`.");
    }
    const auto bare = std::ranges::find_if(snapshots_, [&](const Snapshot& snapshot) {
      return snapshot.tables.empty() && mentions(sql, snapshot.pipeline);
    });
    if (bare == snapshots_.end() || !error.message().starts_with("Catalog Error: Table")) throw;
    throw Error(ErrorKind::kConfig,
                fmt::format("the pipeline {} has no tables yet", bare->pipeline),
                "Load it first, with `skipprd sync --once`.");
  }
}

void Result::drop_unread_columns(const std::string& sql) {
  const auto names = named_columns(database_, sql);
  if (!names) return;
  database_.execute("BEGIN");
  create_views([&](const TableView& table, std::size_t index) {
    return select_stand_in(used_columns(table.schema, table, *names), index);
  });
  const bool is_sound = can_bind(database_, sql);
  database_.execute("ROLLBACK");
  // The error for a misspelt column suggests one of them all.
  if (!is_sound) return;
  for (Snapshot& snapshot : snapshots_) {
    for (TableView& table : snapshot.tables) {
      table.wal_schema = used_columns(table.wal_schema, table, *names);
      table.schema = used_columns(table.schema, table, *names);
    }
  }
}

std::vector<Filter> Result::find_filters(const std::string& sql) {
  std::vector<const Schema*> schemas;
  bool has_lake = false;
  for (const Snapshot& snapshot : snapshots_) {
    for (const TableView& table : snapshot.tables) {
      schemas.push_back(&table.schema);
      has_lake |= !table.lake.files.empty();
    }
  }
  if (!has_lake || !can_plan_ahead(database_, sql)) return {};
  create_views([](const TableView& table, std::size_t index) {
    return select_stand_in(table.schema, index);
  });
  return plan_filters(database_, sql, schemas);
}

void Result::create_views(const Definition& select) {
  std::size_t index = 0;
  for (const Snapshot& snapshot : snapshots_) {
    const std::string pipeline = quote_identifier(snapshot.pipeline);
    for (const TableView& table : snapshot.tables) {
      const std::string view = fmt::format("memory.{}.{}", pipeline, quote_identifier(table.name));
      database_.execute(
          fmt::format("CREATE OR REPLACE VIEW {} AS {}", view, select(table, index++)));
      if (table.name == snapshot.only_namespace) {
        database_.execute(
            fmt::format("CREATE VIEW IF NOT EXISTS memory.main.{} AS FROM {}", pipeline, view));
      }
    }
  }
}

bool mentions(std::string_view sql, std::string_view name) {
  const std::string text = ascii_lower(sql);
  const std::string word = ascii_lower(name);
  const auto is_word_at = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if (!is_word_at(at - 1) && !is_word_at(at + word.size())) return true;
  }
  return false;
}

}  // namespace skippr::sql
