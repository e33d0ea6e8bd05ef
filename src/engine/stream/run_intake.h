#pragma once

#include <deque>
#include <future>
#include <map>
#include <set>

#include "connector/intake.h"
#include "decode/sampler.h"
#include "engine/writing_run.h"

namespace skippr {

/// Moves a source's records into a Committer. The pool decodes a few chunks ahead, and the results
/// are taken in order. The first chunks of a table with no schema wait until its sample is complete
/// or a commit is called for.
class RunIntake final : public Intake {
 public:
  /// The arguments must outlive it.
  RunIntake(WritingRun& run, Committer& committer, Refresh refresh);
  RunIntake(const RunIntake&) = delete;
  RunIntake& operator=(const RunIntake&) = delete;
  ~RunIntake() override;

  std::optional<std::string> position(const std::string& key) const override;
  StreamTreatment declare(const std::string& stream, const StreamShape& shape) override;
  void add(const Origin& origin, Chunk chunk) override;
  void reject(const Origin& origin, std::int64_t position, std::string record,
              Failure failure) override;
  void skip(std::int64_t records) override;
  void replace(const std::string& stream) override;
  void settle(const Positions& positions) override;
  void discard() override;
  void commit() override;
  std::optional<std::vector<Rows>> query(const std::string& sql) override;

  /// Commits everything, replacements included, once the source has ended.
  void close();

  /// Whether a call has thrown, so that nothing more may be committed.
  bool is_broken() const { return broken_; }

  /// The records that have been decoded.
  std::int64_t records() const { return records_; }

 private:
  /// A chunk, or else a settle.
  struct Step {
    SourceFile file;
    std::optional<Chunk> chunk;
    std::size_t bytes = 0;
    std::future<DecodedChunk> decoded;
    Positions positions;
  };

  template <typename Action>
  auto guard(Action action);
  const WalState& known() const;
  void queue_decoded(const Origin& origin, DecodedChunk decoded, std::size_t bytes);
  void stay_within_budget();
  void open_stream(const std::string& stream);
  void end_sampling();
  void start_decoding(Step& step);
  void take_front();
  void take_chunk(Step& step);
  void check_envelopes(const Routing& routing, const SourceFile& file) const;
  void drain();
  void note_table(const std::string& table);

  WritingRun& run_;
  Pipeline& pipeline_;
  Committer& committer_;
  bool afresh_;
  const WalState nothing_;
  Positions positions_;
  std::set<std::string> streams_;
  std::map<std::string, Sampler> samplers_;
  std::deque<Step> steps_;
  std::size_t bytes_ahead_ = 0;
  /// The tables that this run has decoded records for.
  std::set<std::string> fed_;
  std::set<std::string> mirrors_;
  std::int64_t records_ = 0;
  bool broken_ = false;
};

/// A source's own entries in the journal.
Positions to_positions(const SourcePositions& ledger);

}  // namespace skippr
