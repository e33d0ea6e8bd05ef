#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "decode/formats/chunk.h"
#include "decode/rules.h"
#include "schema/tree.h"

namespace skippr {

struct SampledTable {
  Schema schema;
  Examples examples;
  std::vector<std::string> warnings;
};

/// The first records of one input stream, and the schemas that suit them.
class Sampler {
 public:
  static constexpr std::int64_t kMaxRecords = 10'000;
  static constexpr std::size_t kMaxBytes = 16 << 20;

  /// `rules` must outlive the sampler. Under deadletters_past_limits, a record that would be turned
  /// away has no part in a schema, and the pipeline's `existing` tables count toward the limit.
  Sampler(std::string stream, const DecodeRules& rules, std::set<std::string> existing = {});
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  /// Takes records until is_full(). Throws as parse_chunk() does.
  void add(Chunk chunk);

  bool is_full() const;

  /// Whether it has nothing to go by.
  bool is_empty() const;

  /// A first schema for each table seen, with types chosen from the whole sample. Decoding the
  /// sample may still add siblings and exact columns to it.
  std::map<std::string, SampledTable> infer() const;

  /// Decodes the sample under `tables`, whatever their contracts, which leaves each schema with a
  /// place for every sampled value, and gives it examples. If a record would stop its file, it
  /// completes `tables` from the others and then throws kSource.
  void rehearse(std::map<std::string, SampledTable>& tables) const;

 private:
  class Observer;

  std::string stream_;
  const DecodeRules& rules_;
  std::vector<Chunk> chunks_;
  std::unique_ptr<Observer> observer_;
};

}  // namespace skippr
