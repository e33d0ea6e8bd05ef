#include "engine/stream/preview_intake.h"

#include "engine/ingest/starting_schemas.h"
#include "engine/stream/stream_declarations.h"
#include "engine/table_reader.h"
#include "wal/deadletter_table.h"

namespace skippr {

PreviewIntake::PreviewIntake(const Pipeline& pipeline, DecodeRules& rules,
                             const SourcePositions& positions)
    : pipeline_(pipeline), rules_(rules), positions_(positions) {}

std::optional<std::string> PreviewIntake::position(const std::string& key) const {
  const auto found = positions_.find(key);
  return found == positions_.end() ? std::nullopt : std::optional(found->second.cursor);
}

StreamTreatment PreviewIntake::declare(const std::string& stream, const StreamShape& shape) {
  return declare_stream(pipeline_, rules_, stream, shape);
}

void PreviewIntake::add(const Origin& origin, Chunk chunk) {
  Sampler& sampler = samplers_.try_emplace(origin.stream, origin.stream, rules_).first->second;
  if (!sampler.is_full()) add_to_sample(sampler, std::move(chunk), rules_.limits);
}

bool PreviewIntake::can_look_up() { return TableReader(pipeline_).can_read(); }

FieldUse PreviewIntake::use_of(const std::string& stream, const std::string& field) const {
  return field_use(rules_, stream, field, nullptr);
}

std::vector<std::string> PreviewIntake::tables() const {
  return data_tables(pipeline_.folder.read_state());
}

std::map<std::string, SampledTable> PreviewIntake::sampled_tables(const WalState& wal) const {
  std::map<std::string, SampledTable> tables;
  for (const auto& [stream, sampler] : samplers_) {
    tables.merge(conclude_sample(sampler, pipeline_, rules_, wal, /*preview=*/true));
  }
  return tables;
}

}  // namespace skippr
