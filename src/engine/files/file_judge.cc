#include "engine/files/file_judge.h"

#include <fmt/format.h>

#include "engine/ingest/merge_fields.h"
#include "engine/ingest/replacements.h"

namespace skippr {

void FileJudge::check_columns(const Piece& piece, const Chunk& chunk, const Schemas& schemas) {
  if (file_->columns) return;
  const std::string& table = piece.file->stream;
  const FileColumns& columns = file_->columns.emplace(*piece.file, chunk, rules_);
  const auto known = schemas.find(table);
  if (known == schemas.end()) return;
  const Schema& schema = *known->second;
  const bool is_stored = schema.version > 0;
  if (is_stored && rules_.policy_of(table) != WritePolicy::kReplaceTable) {
    columns.require_related_to(
        schema, fmt::format(" If it takes the place of all the table's files, run `{}`.",
                            refresh_command(pipeline_, table)));
    return;
  }
  if (is_stored) {
    const auto [entry, is_first] = new_columns_.try_emplace(table);
    std::optional<Schema>& fresh = entry->second;
    if (is_first && columns.is_unrelated_to(schema)) fresh.emplace();
    if (fresh) {
      columns.require_related_to(*fresh);
      columns.add_to(*fresh);
      return;
    }
  }
  columns.require_related_to(schema);
}

void FileJudge::check_records(const Piece& piece, const DecodedChunk& decoded,
                              const Schemas& schemas) {
  require_merge_fields(decoded, *piece.file, schemas, pipeline_, rules_, piece.resumed);
  const Routing& routing = decoded.routing;
  if (file_->first_fault.empty() && !routing.deadletters.empty()) {
    const Deadletter& first = routing.deadletters.front();
    file_->first_fault = fmt::format("line {}: {}", first.line, first.failure.reason);
  }
  file_->records += routing.read - routing.left_out.rows();
  file_->any_parsed |= routing.any_parsed;
  file_->left_out.append(routing.left_out);
}

std::optional<Chunk> FileJudge::check_end(const Piece& piece, const Schemas& schemas) {
  if (piece.resumed || file_->any_parsed) return std::nullopt;
  if (file_->records > 0) {
    throw Error(ErrorKind::kSource,
                fmt::format("{}: no record in it could be read ({})", display_name(*piece.file),
                            file_->first_fault),
                "Mend the file, set the source's `format`, or leave the file out with `exclude`.");
  }
  const std::string& table = piece.file->stream;
  const auto known = schemas.find(table);
  // A full refresh that finds no rows leaves a table its columns.
  const bool has_columns = rules_.altered.contains(table) ||
                           (known != schemas.end() && has_source_columns(*known->second));
  if (has_columns || !names_columns()) return std::nullopt;
  return file_->columns->as_empty_rows();
}

}  // namespace skippr
