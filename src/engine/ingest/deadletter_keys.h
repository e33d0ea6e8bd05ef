#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "decode/decoder.h"
#include "wal/journal.h"

namespace skippr {

/// The merge keys of open deadletters. A table does not record where in the source its rows stood,
/// so rows are held against these as they pass. A deadletter that a later row of its key outranks
/// is forgotten here, and a replay then knows that it is superseded.
///
/// The entries are kept among the journal's positions. Changes are tentative until settle().
class DeadletterKeys {
 public:
  static constexpr const char* kPrefix = "skippr://deadletter/";

  /// Takes on those of `positions` that are its own, for good.
  void apply(const SourcePositions& positions);
  SourcePositions positions() const;

  /// Counts the entries that have ever been added.
  std::int64_t additions() const { return additions_; }

  /// Where the deadletter stands among the others. Nothing if it has been superseded.
  std::optional<std::int64_t> place_of(const std::string& fingerprint) const;

  /// Goes through the rows of one table of `chunk`, which has `schema`, and its deadletters, which
  /// have `fingerprints`. Rows that are replayed supersede only what stands `before` them.
  void follow(const DecodedChunk& chunk, const std::string& table, const Schema& schema,
              std::span<const std::string> fingerprints, std::optional<std::int64_t> before);

  void forget(const std::string& fingerprint);

  /// Returns what the journal must be told.
  SourcePositions settle();
  void discard();

 private:
  struct Entry {
    std::int64_t place = 0;
    std::string table;
    /// Bytes that compare as the values do, in hex.
    std::string key;
    std::string version;
  };

  static SourcePosition to_position(const Entry& entry);
  void change(const std::string& fingerprint, std::optional<Entry> entry);
  void store(const std::string& fingerprint, std::optional<Entry> entry);

  std::map<std::string, Entry> entries_;
  /// Fingerprints by table and key.
  std::map<std::string, std::map<std::string, std::set<std::string>>> by_key_;
  /// What each tentatively changed entry was before.
  std::map<std::string, std::optional<Entry>> undo_;
  std::int64_t last_place_ = 0;
  std::int64_t additions_ = 0;
};

}  // namespace skippr
