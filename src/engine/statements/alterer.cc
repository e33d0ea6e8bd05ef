#include "engine/statements/alterer.h"

#include <cstdint>
#include <optional>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/decode_rules.h"
#include "engine/deliver/deliverer.h"
#include "engine/statements/alter_rules.h"
#include "engine/statements/segment_rewriter.h"

namespace skippr {
namespace {

Sink& required_sink(const Pipeline& pipeline, const std::string& table) {
  if (pipeline.sink) return *pipeline.sink;
  throw Error(ErrorKind::kConfig,
              fmt::format("rows of {} are in a sink that the pipeline no longer has", table),
              "Put its data_sink back, so that the two keep the same columns.");
}

void deliver_backlog(const Pipeline& pipeline, Wal& wal, ThreadPool& pool,
                     const std::string& name) {
  SyncReport report;
  Deliverer(pipeline, pipeline.rules, wal, pool, pipeline.runtime.stop).finish(report);
  if (report.rejected > 0) {
    pipeline.runtime.log.warn("the sink rejected {} of the backlog",
                              counted(report.rejected, "row"));
  }
  const TableState& table = wal.state().tables.at(name);
  if (!table.segments_after(table.delivered_through).empty()) report.throw_if_failed();
}

/// What the config alone says of a stored table. A source of records can have a table merge with no
/// write_policy, and a configured primary_key then counts all the same.
DecodeRules configured_rules(const Pipeline& pipeline, const std::string& name,
                             const Schema& schema) {
  DecodeRules rules = pipeline.rules;
  if (pipeline.stream_source && merge_key(schema)) {
    rules.tables[name] = stream_rules(pipeline.resolved, name, {.policy = WritePolicy::kMergeByKey},
                                      /*sink_merges=*/true);
  }
  return rules;
}

enum class Try : std::uint8_t { kFirst, kLater };

/// Whether the alteration cannot reach the sink any more. The commit of an earlier try may still be
/// on its way, unless the sink's refusal is one that every try gets.
bool rules_out_arrival(const Error& error, Try which) {
  if (which == Try::kFirst) return error.kind() != ErrorKind::kOutcomeUnknown;
  return error.kind() == ErrorKind::kConfig || error.kind() == ErrorKind::kSource;
}

/// Has the sink apply the recorded intent, then finishes it. If the sink fails, and surely will not
/// apply it, the intent is withdrawn.
void carry_out(const Pipeline& pipeline, Wal& wal, ThreadPool* pool, const Alteration& alteration,
               Try which) {
  Sink& sink = required_sink(pipeline, alteration.table);
  const auto is_applied = [&] {
    const auto landed = sink.probe(alteration.table);
    return landed && landed->alteration == alteration.id;
  };
  if (!is_applied()) {
    try {
      sink.alter({alteration, SinkContext{.wal = wal.state(),
                                          .folder = wal.folder(),
                                          .pool = pool,
                                          .stop = pipeline.runtime.stop,
                                          .layout = resolve_layout(
                                              alteration.after, alteration.table, pipeline.rules),
                                          .memory_limit = pipeline.settings.memory_limit,
                                          .fence = [&] { wal.fence(); }}});
    } catch (const Error& error) {
      if (rules_out_arrival(error, which) && !is_applied()) wal.intend(std::nullopt);
      throw;
    }
  }
  wal.alter(alteration, {});
}

}  // namespace

Alteration alter_table(const Pipeline& pipeline, Wal& wal, ThreadPool& pool,
                       const std::string& name, const ColumnEdit& edit) {
  const DecodeRules rules = configured_rules(pipeline, name, wal.state().tables.at(name).schema);
  Alteration alteration = plan_under_rules(name, wal.state().tables.at(name), edit, rules);
  // A statement's output is no place for rows.
  if (pipeline.sink && !pipeline.sink->traits().prints) deliver_backlog(pipeline, wal, pool, name);
  const TableState& table = wal.state().tables.at(name);
  if (table.delivered_through == 0) {
    alter_in_wal(wal, alteration, pool, pipeline.runtime.stop);
    return alteration;
  }
  if (const auto landed = required_sink(pipeline, name).probe(name)) {
    resume_point(landed->marker, wal.state(), table, landed->where);
  }
  wal.intend(alteration);
  try {
    carry_out(pipeline, wal, &pool, alteration, Try::kFirst);
  } catch (const Error& error) {
    if (!wal.state().alteration) throw;
    throw Error(error.kind(), error.message(),
                "The statement is recorded, and the next sync or ALTER TABLE will settle it.");
  }
  return alteration;
}

void settle_alteration(const Pipeline& pipeline, Wal& wal, ThreadPool* pool) {
  const std::optional<Alteration> alteration = wal.state().alteration;
  if (!alteration) return;
  const std::string what = fmt::format("an interrupted ALTER TABLE of {}", alteration->table);
  const std::int64_t revision = wal.state().revision;
  try {
    carry_out(pipeline, wal, pool, *alteration, Try::kLater);
    pipeline.runtime.log.warn("finished {}", what);
  } catch (const Error& error) {
    const bool is_withdrawn = !wal.state().alteration && wal.state().revision == revision;
    if (!is_withdrawn) throw error.at(what);
    pipeline.runtime.log.warn("withdrew {}: {}", what, error.message());
  }
}

}  // namespace skippr
