#include "engine/stream/run_intake.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include "base/stop.h"
#include "decode/redactor.h"
#include "engine/decode_rules.h"
#include "engine/load/starting_schemas.h"
#include "engine/merge_fields.h"
#include "engine/reload_guard.h"
#include "engine/stream/stream_declarations.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// How many steps may wait for a sample.
constexpr std::size_t kMostSteps = 4096;

SourceFile as_file(const Origin& origin) {
  return {.key = origin.uri, .uri = origin.uri, .stream = origin.stream};
}

}  // namespace

Positions to_positions(const SourcePositions& ledger) {
  Positions positions;
  for (const auto& [key, position] : ledger) positions[key] = position.cursor;
  return positions;
}

RunIntake::RunIntake(WritingRun& run, Committer& committer, const Refresh& refresh)
    : run_(run),
      pipeline_(run.pipeline),
      committer_(committer),
      refresh_(refresh),
      replacements_(run, committer, refresh),
      decoder_(pipeline_, run.pool, committer, OrderedDecoder::kLeastParallelBytes) {
  if (!refresh.is_full || !refresh.tables.empty()) positions_ = to_positions(run.wal.positions());
  if (refresh.is_full) {
    std::erase_if(unrefreshed_.emplace(run.wal.state()).tables,
                  [&](const auto& table) { return refresh.covers(table.first); });
  }
  require_tables(refresh, run.wal.state().tables | std::views::keys | std::ranges::to<std::set>());
  for (const std::string& table : refresh.tables)
    pipeline_.stream_source->rewind(table, positions_);
  if (pipeline_.stream_source->traits().is_all_or_nothing) committer.make_atomic();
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

const WalState& RunIntake::known() const { return unrefreshed_ ? *unrefreshed_ : run_.wal.state(); }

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
    replacements_.expect(stream);
    // If it then has no records, it is empty at its source.
    if (refresh_.covers(stream) || treatment.policy == WritePolicy::kReplaceTable)
      replacements_.replace({stream});
    return treatment;
  });
}

/// A stored schema is taken up only now, because the rules for it may be the source's to declare.
void RunIntake::open_stream(const std::string& stream) {
  if (!streams_.insert(stream).second) return;
  if (!refresh_.covers(stream)) refuse_reload(pipeline_, run_.wal, stream);
  const DecodeRules& rules = pipeline_.rules;
  replacements_.expect(stream);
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
    decoder_.pause();
  }
}

void RunIntake::add(const Origin& origin, Chunk chunk) {
  guard([&] {
    open_stream(origin.stream);
    const auto sampler = samplers_.find(origin.stream);
    if (sampler != samplers_.end()) sampler->second.add(chunk);
    const bool ends_sample = sampler == samplers_.end() || sampler->second.is_full();
    decoder_.decode(
        as_file(origin), std::move(chunk),
        [this, stretch = stretch_](const SourceFile& file, const Chunk& own, const auto& decode) {
          if (stretch != discarded_stretch_) take(decode(), file, own);
        });
    ends_sample ? end_sampling() : limit_sampling();
  });
}

void RunIntake::take(DecodedChunk decoded, const SourceFile& file, const Chunk& chunk) {
  check_envelopes(decoded.routing, file);
  require_merge_fields(decoded, file, *committer_.schemas(), pipeline_);
  records_ += decoded.routing.read;
  fed_.insert_range(decoded.tables | std::views::keys);
  committer_.add(std::move(decoded), file, chunk);
}

void RunIntake::limit_sampling() {
  if (decoder_.queued_bytes() > Sampler::kMaxBytes || decoder_.queued_steps() > kMostSteps)
    end_sampling();
}

void RunIntake::end_sampling() {
  if (samplers_.empty()) return;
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
  decoder_.resume();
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
  end_sampling();
  decoder_.drain();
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
    redact_rejected(rejected.routing.deadletters.back(), pipeline_.rules.transform);
    queue_decoded(origin, std::move(rejected), bytes);
  });
}

void RunIntake::skip(std::int64_t records) {
  guard([&] { queue_decoded({}, {.routing = Routing{.read = records, .filtered = records}}, 0); });
}

void RunIntake::queue_decoded(const Origin& origin, DecodedChunk decoded, std::size_t bytes) {
  decoder_.then(
      [this, stretch = stretch_, file = as_file(origin), outcome = std::move(decoded)] {
        if (stretch != discarded_stretch_) take(outcome, file, {});
      },
      bytes);
  limit_sampling();
}

void RunIntake::replace(const std::string& stream, Columns /*columns*/) {
  guard([&] {
    pipeline_.require(WritePolicy::kReplaceTable, stream);
    open_stream(stream);
    drain();
    replacements_.truncate(stream);
  });
}

std::optional<std::string> RunIntake::find_discard() {
  return guard([&]() -> std::optional<std::string> {
    if (pipeline_.deadletter_sink) return std::nullopt;
    drain();
    const std::vector<std::string>& examples = committer_.tentative_tally().examples;
    return examples.empty() ? std::nullopt : std::optional(examples.front());
  });
}

void RunIntake::settle(const Positions& positions) {
  guard([&] {
    for (const auto& [key, cursor] : positions) {
      positions_[key] = cursor;
      if (cursor.empty()) positions_.erase(key);
    }
    ++stretch_;
    decoder_.then([this, positions] {
      Commit progress;
      for (const auto& [key, cursor] : positions) progress.positions[key].cursor = cursor;
      committer_.settle(std::move(progress));
    });
  });
}

void RunIntake::discard() {
  guard([&] {
    discarded_stretch_ = stretch_++;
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

std::optional<Error> RunIntake::close() {
  return guard([&]() -> std::optional<Error> {
    drain();
    if (pipeline_.stream_source->traits().is_all_or_nothing) {
      if (auto excess = run_.refuse_excess(committer_.tally())) return excess;
    }
    const std::vector<Refusal> refusals = replacements_.publish();
    return refusals.empty() ? std::nullopt : std::optional(refusals.front().error);
  });
}

}  // namespace skippr
