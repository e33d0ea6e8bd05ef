#include "engine/stream/exact_rows.h"

#include <fmt/format.h>

#include "engine/ingest/replacements.h"
#include "schema/names.h"

namespace skippr {
namespace {

/// The column that has gained a sibling, or null.
const Field* find_misfit(const DecodedTable& table) {
  if (table.schema == table.base) return nullptr;
  for (const Field& column : table.schema->root.children) {
    const bool is_new = !table.base || table.base->root.child(column.name) == nullptr;
    if (is_new && column.role == Role::kSibling) return table.schema->root.child(column.origin);
  }
  return nullptr;
}

std::string cure_for_misfit(const Field& column, const std::string& table,
                            const Pipeline& pipeline) {
  if (pipeline.stream_source->traits().is_authoritative) {
    return fmt::format(
        "Load it again with `{}`. If ALTER TABLE chose that type, convert the column first.",
        refresh_command(pipeline, table));
  }
  // Loading it again would bring the same records, of both types.
  return fmt::format(
      "Give the column a type that holds the old values and the new, as with `ALTER TABLE {} ALTER "
      "COLUMN {} TYPE VARCHAR`. No change is lost meanwhile.",
      sql_table_name(pipeline.name, table), sql_identifier(column.name));
}

}  // namespace

void require_exact_rows(const DecodedChunk& decoded, const SourceFile& file,
                        const StreamShape& shape, const Pipeline& pipeline,
                        const DecodeRules& rules) {
  const bool merges = rules.policy_of(file.stream) == WritePolicy::kMergeByKey;
  const bool has_changes = shape.has_mutations || (shape.is_mirror && merges);
  if (has_changes && !decoded.routing.deadletters.empty()) {
    const Deadletter& first = decoded.routing.deadletters.front();
    throw Error(ErrorKind::kSource,
                fmt::format("{} has stopped at a change that it cannot hold, {}:{}: {}",
                            file.stream, file.uri, first.line, first.failure.reason),
                "Mend the row in the source, or change what `columns`, `primary_key` or "
                "`on_schema_change` ask of it. No change is lost meanwhile.");
  }
  const auto table = decoded.tables.find(file.stream);
  if (table == decoded.tables.end()) return;
  if (has_changes && !rules.for_table(file.stream).record_path.empty()) {
    pipeline.resolved.options.reject("transform.record_field_path",
                                     "a change is one row, and this would take it apart",
                                     "Remove it.");
  }
  if (const Field* column = shape.is_mirror ? find_misfit(table->second) : nullptr) {
    throw Error(ErrorKind::kSource,
                fmt::format("{} has stopped at a value that does not fit its {} column {}",
                            file.stream, describe_type(*column), column->name),
                cure_for_misfit(*column, file.stream, pipeline));
  }
}

}  // namespace skippr
