#include "sql/result.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "schema/names.h"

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

}  // namespace

Result::Result(std::vector<Snapshot> snapshots, const std::string& sql,
               const DatabaseOptions& options, std::stop_token stop)
    : snapshots_(std::move(snapshots)), database_(options, std::move(stop)) {
  for (const Snapshot& snapshot : snapshots_) create_views(snapshot);
  if (snapshots_.size() == 1) {
    const std::string path = "main," + quote_identifier(snapshots_[0].pipeline);
    database_.execute("SET search_path = " + quote_literal(path));
  }
  try {
    database_.execute(sql);
  } catch (const Error& error) {
    if (const auto name = missing_schema(error.message())) {
      std::vector<std::string> pipelines(snapshots_.size());
      std::ranges::transform(snapshots_, pipelines.begin(), &Snapshot::pipeline);
      throw Error(error.kind(), error.message(), suggest(*name, pipelines));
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

void Result::create_views(const Snapshot& snapshot) {
  const std::string pipeline = quote_identifier(snapshot.pipeline);
  database_.execute("CREATE SCHEMA IF NOT EXISTS memory." + pipeline);
  for (const TableView& table : snapshot.tables) {
    const std::string view = fmt::format("memory.{}.{}", pipeline, quote_identifier(table.name));
    database_.execute(fmt::format("CREATE VIEW {} AS {}", view, select_table(table)));
    if (table.name == snapshot.only_namespace) {
      database_.execute(
          fmt::format("CREATE VIEW IF NOT EXISTS memory.main.{} AS FROM {}", pipeline, view));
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
