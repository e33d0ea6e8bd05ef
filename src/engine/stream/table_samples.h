#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "decode/sampler.h"
#include "engine/ingest/ordered_decoder.h"

namespace skippr {

/// Gives the tables that have no schema their first ones. While a sample is open the decoder is
/// paused, so that the sampled chunks are decoded under the schema that comes of them.
class TableSamples {
 public:
  /// The arguments must outlive it.
  TableSamples(const Pipeline& pipeline, Committer& committer, OrderedDecoder& decoder)
      : pipeline_(pipeline), committer_(committer), decoder_(decoder) {}

  /// Opens a sample, if the stream may feed a table that needs one. `known` has the tables
  /// whose schemas may stand.
  void open(const std::string& stream, const WalState& known);

  /// Whether the stream's sample wants more after this chunk. False if it has none.
  bool add(const std::string& stream, const Chunk& chunk);

  /// Whether the decoder holds too much to wait any longer.
  bool is_overdue() const;

  /// Notes a table that has had records, whose schema no later sample may replace.
  void note_fed(const std::string& table) { fed_.insert(table); }

  /// Ends every sample. Returns the streams that had nothing to go by, and must be opened again.
  std::vector<std::string> close(const WalState& known);

 private:
  const Pipeline& pipeline_;
  Committer& committer_;
  OrderedDecoder& decoder_;
  std::map<std::string, Sampler> samplers_;
  std::set<std::string> fed_;
};

}  // namespace skippr
