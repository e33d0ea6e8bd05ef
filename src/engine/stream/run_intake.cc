#include "engine/stream/run_intake.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/ranges.h>

#include "base/stop.h"
#include "engine/decode_rules.h"
#include "engine/load/speculation.h"
#include "engine/load/starting_schemas.h"
#include "engine/reload_guard.h"
#include "engine/stream/stream_declarations.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// A smaller chunk is decoded sooner than it could be handed to another thread.
constexpr std::size_t kLeastParallelBytes = 32 << 10;
constexpr std::size_t kMostSteps = 4096;

SourceFile as_file(const Origin& origin) {
  return {.key = origin.uri, .uri = origin.uri, .stream = origin.stream};
}

std::size_t size_of(const Chunk& chunk) {
  const Rows* typed = std::get_if<Rows>(&chunk.content);
  return typed != nullptr ? arrow::util::TotalBufferSize(**typed) : chunk.text.size();
}

}  // namespace

Positions to_positions(const SourcePositions& ledger) {
  Positions positions;
  for (const auto& [key, position] : ledger) positions[key] = position.cursor;
  return positions;
}

RunIntake::RunIntake(WritingRun& run, Committer& committer, Refresh refresh)
    : run_(run),
      pipeline_(run.pipeline),
      committer_(committer),
      afresh_(refresh == Refresh::kFull) {
  if (!afresh_) positions_ = to_positions(run.wal.positions());
  if (afresh_ || replaces(pipeline_.rules.every_table.policy)) committer.make_atomic();
  committer.on_rows = [this](const std::string& table, const auto&...) { note_table(table); };
}

RunIntake::~RunIntake() {
  committer_.on_rows = nullptr;
  // Their tasks refer to the steps and the rules.
  for (const Step& step : steps_) {
    if (step.decoded.valid()) step.decoded.wait();
  }
}

template <typename Action>
auto RunIntake::guard(Action action) {
  try {
    throw_if_stopped(pipeline_.runtime.stop);
    return action();
  } catch (...) {
    broken_ = true;
    throw;
  }
}

const WalState& RunIntake::known() const { return afresh_ ? nothing_ : run_.wal.state(); }

std::optional<std::string> RunIntake::position(const std::string& key) const {
  const auto found = positions_.find(key);
  if (found == positions_.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

StreamTreatment RunIntake::declare(const std::string& stream, const StreamShape& shape) {
  return guard([&] {
    drain();
    const StreamTreatment treatment = declare_stream(pipeline_, stream, shape);
    if (const auto stored = known().tables.find(stream); stored != known().tables.end()) {
      stored_schema(stream, stored->second, pipeline_.rules);  // Refuses a changed key at once.
    }
    if (replaces(treatment.policy)) committer_.make_atomic();
    if (afresh_ || treatment.policy == WritePolicy::kReplaceTable) mirrors_.insert(stream);
    return treatment;
  });
}

/// A stored schema is taken up only now, because the rules for it may be the source's to declare.
void RunIntake::open_stream(const std::string& stream) {
  if (!streams_.insert(stream).second) return;
  if (!afresh_) refuse_reload(pipeline_, run_.wal, stream);
  const DecodeRules& rules = pipeline_.rules;
  if (replaces(rules.for_table(stream).policy)) committer_.make_atomic();
  const bool feeds_any = !rules.transform.namespace_fields.empty();
  for (const auto& [name, table] : known().tables) {
    if ((feeds_any || name == stream) && !is_deadletter_table(name) &&
        !committer_.schemas()->contains(name)) {
      committer_.introduce(name, stored_schema(name, table, rules));
    }
  }
  if (feeds_any || !keeps_schema(known(), stream, rules)) {
    samplers_.try_emplace(stream, stream, rules,
                          *committer_.schemas() | std::views::keys | std::ranges::to<std::set>());
  }
}

void RunIntake::add(const Origin& origin, Chunk chunk) {
  guard([&] {
    open_stream(origin.stream);
    const auto sampler = samplers_.find(origin.stream);
    if (sampler != samplers_.end()) sampler->second.add(chunk);
    const std::size_t bytes = size_of(chunk);
    bytes_ahead_ += bytes;
    Step& step = steps_.emplace_back(as_file(origin), std::move(chunk), bytes);

    if (samplers_.empty()) {
      start_decoding(step);
    } else if (sampler == samplers_.end() || sampler->second.is_full()) {
      end_sampling();
    }
    stay_within_budget();
  });
}

void RunIntake::stay_within_budget() {
  if (!samplers_.empty()) {
    if (bytes_ahead_ <= Sampler::kMaxBytes && steps_.size() <= kMostSteps) return;
    end_sampling();
  }
  const std::size_t budget =
      std::min<std::size_t>((2 * run_.pool.size() + 2) * pipeline_.settings.chunk_bytes,
                            pipeline_.settings.memory_limit / 4);
  while (bytes_ahead_ > budget || steps_.size() > kMostSteps) take_front();
}

void RunIntake::end_sampling() {
  for (const auto& [stream, sampler] : std::exchange(samplers_, {})) {
    if (sampler.is_empty()) {
      streams_.erase(stream);  // Its sample is yet to come.
      continue;
    }
    for (auto& [name, table] : conclude_sample(sampler, pipeline_, known(), /*preview=*/false)) {
      const Schemas& schemas = *committer_.schemas();
      if (fed_.contains(name) ||
          (!schemas.contains(name) && admit_namespace(schemas.size() + 1, pipeline_.rules))) {
        continue;
      }
      committer_.introduce(name, std::move(table.schema));
    }
  }
  for (Step& step : steps_) start_decoding(step);
}

void RunIntake::start_decoding(Step& step) {
  if (step.bytes < kLeastParallelBytes || step.decoded.valid()) return;
  step.decoded = run_.pool.submit([this, &step, schemas = committer_.schemas()] {
    return decode_chunk(*step.chunk, step.file.stream, *schemas, pipeline_.rules);
  });
}

void RunIntake::take_front() {
  Step& step = steps_.front();
  if (step.chunk) {
    take_chunk(step);
  } else {
    Commit progress;
    for (auto& [key, cursor] : step.positions) progress.positions[key].cursor = std::move(cursor);
    committer_.settle(std::move(progress));
  }
  bytes_ahead_ -= step.bytes;
  steps_.pop_front();
}

void RunIntake::take_chunk(Step& step) {
  const auto try_to_add = [&](DecodedChunk decoded) {
    check_envelopes(decoded.routing, step.file);
    const std::int64_t read = decoded.routing.read;
    if (!committer_.add(std::move(decoded), step.file, *step.chunk)) return false;
    records_ += read;
    return true;
  };
  if (auto guess = take_guess(step.decoded); guess && try_to_add(std::move(*guess))) return;
  try_to_add(decode_in_turn(*step.chunk, step.file, committer_, pipeline_.rules));
}

/// An API may report an error in place of its records, and that must not pass for an empty table.
void RunIntake::check_envelopes(const Routing& routing, const SourceFile& file) const {
  // After some records, a null is how many an API says that there are no more.
  const bool lacks_records = routing.lacks_records || (routing.null_envelopes > 0 && records_ == 0);
  const bool is_scrape =
      pipeline_.resolved.data_source && pipeline_.stream_source->traits().is_bounded;
  if (!lacks_records || !is_scrape || !committer_.is_atomic()) return;
  throw Error(ErrorKind::kRetryable,
              fmt::format("{} sent no records under {}, not even an empty list", file.uri,
                          fmt::join(pipeline_.rules.transform.record_path, ".")),
              "Nothing was replaced. See whether it reports an error, and check "
              "record_field_path.");
}

void RunIntake::drain() {
  if (!samplers_.empty()) end_sampling();
  while (!steps_.empty()) take_front();
}

void RunIntake::note_table(const std::string& table) {
  if (!fed_.insert(table).second) return;
  const WritePolicy policy = pipeline_.rules.for_table(table).policy;
  if (afresh_ || policy == WritePolicy::kReplaceTable) {
    committer_.replace_table(table, afresh_);
  } else if (policy == WritePolicy::kReplacePartition) {
    committer_.replace_partitions(table);
  }
}

void RunIntake::reject(const Origin& origin, std::int64_t position, std::string record,
                       Failure failure) {
  guard([&] {
    DecodedChunk rejected{.routing = Routing{.read = 1}};
    const std::size_t bytes = record.size();
    rejected.routing.deadletters.push_back({.table = origin.stream,
                                            .record = std::move(record),
                                            .failure = std::move(failure),
                                            .line = position,
                                            .position = position,
                                            .can_replay = false});
    queue_decoded(origin, std::move(rejected), bytes);
  });
}

void RunIntake::skip(std::int64_t records) {
  guard([&] { queue_decoded({}, {.routing = Routing{.read = records, .filtered = records}}, 0); });
}

void RunIntake::queue_decoded(const Origin& origin, DecodedChunk decoded, std::size_t bytes) {
  std::promise<DecodedChunk> outcome;
  outcome.set_value(std::move(decoded));
  bytes_ahead_ += bytes;
  steps_.emplace_back(as_file(origin), Chunk(), bytes, outcome.get_future());
  stay_within_budget();
}

void RunIntake::replace(const std::string& stream) {
  guard([&] {
    pipeline_.require(WritePolicy::kReplaceTable, stream);
    open_stream(stream);
    drain();
    committer_.replace_table(stream);
  });
}

void RunIntake::settle(const Positions& positions) {
  guard([&] {
    for (const auto& [key, cursor] : positions) {
      positions_[key] = cursor;
      if (cursor.empty()) positions_.erase(key);
    }
    steps_.push_back({.positions = positions});
    if (samplers_.empty() && steps_.size() == 1) take_front();
  });
}

void RunIntake::discard() {
  guard([&] {
    for (; !steps_.empty() && steps_.back().chunk; steps_.pop_back()) {
      if (steps_.back().decoded.valid()) steps_.back().decoded.wait();
      bytes_ahead_ -= steps_.back().bytes;
    }
    drain();
    committer_.discard();
    if (committer_.is_atomic()) {
      throw Error(ErrorKind::kRetryable, "the source broke off during a replacement");
    }
  });
}

void RunIntake::commit() {
  guard([&] {
    drain();
    if (!committer_.is_atomic()) committer_.commit();
  });
}

std::optional<std::vector<Rows>> RunIntake::query(const std::string& sql) {
  return query_own_tables(pipeline_, sql);
}

void RunIntake::close() {
  guard([&] {
    drain();
    // A stream that was declared as a mirror and had no records is empty at its source.
    for (const std::string& stream : mirrors_) {
      if (!fed_.contains(stream) && run_.wal.state().tables.contains(stream)) {
        committer_.replace_table(stream);
      }
    }
    committer_.settle({});
    committer_.commit();
  });
}

}  // namespace skippr
