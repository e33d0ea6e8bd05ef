#include "engine/ingest/deadletter_keys.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/text.h"
#include "engine/ingest/row_keys.h"

namespace skippr {
namespace {}  // namespace

void DeadletterKeys::apply(const SourcePositions& positions) {
  for (const auto& [name, position] : positions) {
    if (!name.starts_with(kPrefix)) continue;
    std::optional<Entry> entry;
    if (std::vector<std::string> words = split(position.cursor, ' '); words.size() == 4) {
      entry = {std::stoll(words[0]), std::move(words[1]), std::move(words[2]), std::move(words[3])};
    }
    store(name.substr(std::string_view(kPrefix).size()), std::move(entry));
  }
}

SourcePosition DeadletterKeys::to_position(const Entry& entry) {
  return {.cursor = fmt::format("{} {} {} {}", entry.place, entry.table, entry.key, entry.version)};
}

SourcePositions DeadletterKeys::positions() const {
  SourcePositions all;
  for (const auto& [fingerprint, entry] : entries_) all[kPrefix + fingerprint] = to_position(entry);
  return all;
}

std::optional<std::int64_t> DeadletterKeys::place_of(const std::string& fingerprint) const {
  const auto found = entries_.find(fingerprint);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.place);
}

void DeadletterKeys::follow(const DecodedChunk& chunk, const std::string& table,
                            const Schema& schema, std::span<const std::string> fingerprints,
                            std::optional<std::int64_t> before) {
  const auto refused = chunk.deadletter_keys.find(table);
  if (refused == chunk.deadletter_keys.end() && !by_key_.contains(table)) return;

  const std::vector<RowKey> rows = keys_of(chunk.tables.at(table).batches, schema);
  std::int64_t passed = 0;
  const auto pass_rows_until = [&](std::int64_t end) {
    for (; passed < end && by_key_.contains(table); ++passed) {
      const RowKey& row = rows[passed];
      const auto same = by_key_.at(table).find(row.key);
      if (same == by_key_.at(table).end()) continue;
      for (const std::string& fingerprint : std::set(same->second)) {
        const Entry& entry = entries_.at(fingerprint);
        if (entry.place < before.value_or(INT64_MAX) &&
            (row.deletes || row.version >= entry.version)) {
          change(fingerprint, std::nullopt);
        }
      }
    }
    passed = end;
  };

  if (refused != chunk.deadletter_keys.end()) {
    const std::vector<RowKey> keys = keys_of(refused->second, schema);
    auto key = keys.begin();
    for (const auto& [deadletter, fingerprint] :
         std::views::zip(chunk.routing.deadletters, fingerprints)) {
      if (deadletter.table != table || !deadletter.rows_before) continue;
      pass_rows_until(*deadletter.rows_before);
      change(fingerprint, Entry{last_place_ + 1, table, key->key, key->version});
      ++key;
    }
  }
  pass_rows_until(std::ssize(rows));
}

void DeadletterKeys::forget(const std::string& fingerprint) {
  if (entries_.contains(fingerprint)) change(fingerprint, std::nullopt);
}

SourcePositions DeadletterKeys::settle() {
  SourcePositions changes;
  for (const auto& [fingerprint, before] : std::exchange(undo_, {})) {
    const auto now = entries_.find(fingerprint);
    changes[kPrefix + fingerprint] =
        now == entries_.end() ? SourcePosition() : to_position(now->second);
  }
  return changes;
}

void DeadletterKeys::discard() {
  for (auto& [fingerprint, before] : std::exchange(undo_, {}))
    store(fingerprint, std::move(before));
}

void DeadletterKeys::change(const std::string& fingerprint, std::optional<Entry> entry) {
  const auto old = entries_.find(fingerprint);
  undo_.try_emplace(fingerprint, old == entries_.end() ? std::nullopt : std::optional(old->second));
  store(fingerprint, std::move(entry));
}

void DeadletterKeys::store(const std::string& fingerprint, std::optional<Entry> entry) {
  if (const auto old = entries_.extract(fingerprint)) {
    auto& keys = by_key_.at(old.mapped().table);
    keys.at(old.mapped().key).erase(fingerprint);
    if (keys.at(old.mapped().key).empty()) keys.erase(old.mapped().key);
    if (keys.empty()) by_key_.erase(old.mapped().table);
  }
  if (!entry) return;
  ++additions_;
  last_place_ = std::max(last_place_, entry->place);
  by_key_[entry->table][entry->key].insert(fingerprint);
  entries_.emplace(fingerprint, *std::move(entry));
}

}  // namespace skippr
