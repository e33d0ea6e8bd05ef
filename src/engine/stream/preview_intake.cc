#include "engine/stream/preview_intake.h"

#include "engine/load/starting_schemas.h"
#include "engine/stream/stream_declarations.h"

namespace skippr {

PreviewIntake::PreviewIntake(Pipeline& pipeline, const SourcePositions& ledger)
    : pipeline_(pipeline), ledger_(ledger) {}

std::optional<std::string> PreviewIntake::position(const std::string& key) const {
  const auto found = ledger_.find(key);
  return found == ledger_.end() ? std::nullopt : std::optional(found->second.cursor);
}

StreamTreatment PreviewIntake::declare(const std::string& stream, const StreamShape& shape) {
  return declare_stream(pipeline_, stream, shape);
}

void PreviewIntake::add(const Origin& origin, Chunk chunk) {
  Sampler& sampler =
      samplers_.try_emplace(origin.stream, origin.stream, pipeline_.rules).first->second;
  if (!sampler.is_full()) sampler.add(std::move(chunk));
}

std::optional<std::vector<Rows>> PreviewIntake::query(const std::string& sql) {
  return query_own_tables(pipeline_, sql);
}

std::map<std::string, SampledTable> PreviewIntake::tables(const WalState& wal) const {
  std::map<std::string, SampledTable> tables;
  for (const auto& [stream, sampler] : samplers_) {
    tables.merge(conclude_sample(sampler, pipeline_, wal, /*preview=*/true));
  }
  return tables;
}

}  // namespace skippr
