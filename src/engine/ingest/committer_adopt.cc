// The part of a Committer that takes the work of other processes.

#include <algorithm>

#include "engine/ingest/committer.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// All of it as one large chunk, less the rows.
DecodedChunk as_chunk(const ForeignRows& rows) {
  DecodedChunk chunk;
  if (rows.needs_exact_base) chunk.exact_table_count = rows.base->size();
  for (const auto& [name, schema] : rows.schemas) {
    const auto found = rows.base->find(name);
    const auto base = found == rows.base->end() ? nullptr : found->second;
    chunk.tables[name] = {base, base && *base == *schema ? base : schema, rows.needs_exact_base};
  }
  return chunk;
}

}  // namespace

WalState Committer::outline() {
  finish_spill();
  const WalState& state = wal_.state();
  WalState outline{.last_commit = state.last_commit, .spent_field_ids = state.spent_field_ids};
  for (const auto& [name, table] : state.tables) outline.tables[name].schema = table.schema;
  if (!group_) return outline;
  for (const auto& [name, schema] : group_->schemas()) outline.tables[name].schema = schema;
  return outline;
}

bool Committer::adopt(const ForeignRows& rows) {
  const auto schemas = reconcile(tentative_schemas_, as_chunk(rows), rules_.limits);
  if (!schemas) return false;
  const auto deadletters = std::make_shared<const Schema>(deadletter_schema());
  const auto draft_of = [&](const std::string& table) {
    return is_deadletter_table(table) ? deadletters : schemas->at(table);
  };
  finish_spill();
  if (!std::ranges::all_of(rows.tables, [&](const auto& table) {
        return group().can_adopt(table.first, *draft_of(table.first), table.second);
      })) {
    return false;
  }

  // These may write the earlier schemas to the group, and so come before the new ones are there.
  for (const auto& [name, schema] : rows.schemas) {
    if (on_table) on_table(name);
  }
  tentative_schemas_ = schemas;
  // Even with no rows it makes a commit, since later work has been numbered on from this one.
  CommitGroup& open = group();
  for (const auto& [name, foreign] : rows.tables) {
    open.adopt(name, *draft_of(name), foreign);
    tentative_.rows.add(name, draft_of(name), {});
  }
  tentative_.tally.append(rows.tally);
  return true;
}

}  // namespace skippr
