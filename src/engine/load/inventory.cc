#include "engine/load/inventory.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "engine/load/feed.h"
#include "engine/load/file_index.h"

namespace skippr {
namespace {

/// Enough to pass over what closes a JSON array.
constexpr std::size_t kProbeBytes = 4096;

/// A listed file, and the known one that it is taken for so far.
struct Match {
  ListedFile listed;
  /// The key of that one's record, or empty.
  std::string known_as;
  bool is_waiting = false;
  /// Its version vouches for it.
  bool is_settled = false;
};

class Matcher {
 public:
  Matcher(const Pipeline& pipeline, const WalState& wal, const SourcePositions& positions,
          const std::stop_token& stop)
      : pipeline_(pipeline),
        wal_(wal),
        source_(*pipeline.source),
        positions_(positions),
        stop_(stop) {
    for (const auto& [key, position] : positions) {
      if (key.starts_with("skippr://") && !key.starts_with(kDisplacedPrefix)) continue;
      auto record = parse_file_record(position.cursor);
      if (!record) continue;
      last_id_ = std::max(last_id_, record->id);
      unclaimed_.emplace(key, *std::move(record));
    }
  }

  Inventory run(std::vector<SourceFile> listed) && {
    std::set<std::string> empty;
    for (SourceFile& file : listed) {
      if (file.size == 0) {
        empty.insert(file.key);
      } else {
        match_by_path(matches_.emplace_back(ListedFile{std::move(file)}));
      }
    }
    // A file that turns out to be another frees the record that it had.
    while (match_by_content()) {
    }
    hold_back_fresh_copies();
    for (Match& match : matches_) claim_overwritten(match);
    for (Match& match : matches_) enter(match);
    for (auto& [key, record] : unclaimed_) enter_gone(key, std::move(record), empty.contains(key));
    return std::move(inventory_);
  }

 private:
  /// Calls `look` with a reader of the file. A fault makes the file unreadable.
  void with_reader(Match& match, const std::function<void(FileReader&)>& look) try {
    look(*open_reader(source_, match.listed.file, pipeline_.rules.limits, stop_));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    match.listed.state = FileState::kUnreadable;
    inventory_.failures.push_back(error.at(display_name(match.listed.file)));
  }

  void compare(Match& match, const FileRecord& record) {
    with_reader(match, [&](FileReader& reader) {
      FileState& state = match.listed.state;
      switch (reader.resume(record.position, stop_)) {
        case Resumption::kRewritten: state = FileState::kRewritten; break;
        case Resumption::kCut: state = FileState::kCut; break;
        case Resumption::kResumed:
          state = reader.next(kProbeBytes) ? FileState::kGrown : FileState::kSame;
      }
      match.is_waiting = state == FileState::kSame && reader.is_waiting();
    });
  }

  void claim(Match& match, const std::string& key) {
    if (!match.known_as.empty()) unclaimed_.emplace(match.known_as, match.listed.record);
    match.known_as = key;
    match.listed.record = std::move(unclaimed_.extract(match.known_as).mapped());
  }

  void match_by_path(Match& match) {
    const SourceFile& file = match.listed.file;
    const auto known = positions_.find(file.key);
    if (known == positions_.end()) return;
    if (!unclaimed_.contains(file.key)) {
      throw Error(ErrorKind::kCorruptState,
                  fmt::format("{}: its entry in the journal is damaged", display_name(file)),
                  "Restore the pipeline's state folder from a backup.");
    }
    match.is_settled = !file.version.empty() && known->second.version == file.version;
    if (match.is_settled) {
      match.listed.state = FileState::kSame;
    } else {
      compare(match, unclaimed_.at(file.key));
    }
    if (!match.is_settled) taken_paths_.insert(file.key);
    if (match.listed.state != FileState::kRewritten) claim(match, file.key);
  }

  static bool may_be_another(const Match& match) {
    return !match.is_settled && !match.listed.file.key.empty() &&
           match.listed.state != FileState::kUnreadable;
  }

  std::vector<std::string> find_starts(Match& match, const FileIndex& index) {
    std::vector<std::string> keys;
    with_reader(match, [&](FileReader& reader) { keys = index.find_starts_of(reader, stop_); });
    return keys;
  }

  /// Returns whether a record was freed.
  bool match_by_content() {
    if (std::ranges::none_of(matches_, may_be_another)) return false;
    FileIndex index;
    for (const auto& [key, record] : unclaimed_) {
      if (record.has_records) index.add(key, record.position);
    }
    if (index.empty()) return false;

    // Of several files that start as a missing one did, one that has nothing more is the likeliest.
    std::vector<std::pair<Match*, std::vector<std::string>>> found;
    for (Match& match : matches_ | std::views::filter(may_be_another)) {
      if (auto keys = find_starts(match, index); !keys.empty())
        found.emplace_back(&match, std::move(keys));
    }
    std::ranges::stable_sort(found, std::greater(), [&](const auto& each) {
      const ReadPosition& longest = unclaimed_.at(each.second.front()).position;
      return std::pair(longest.bytes, longest.bytes == each.first->listed.file.size);
    });
    bool has_freed = false;
    for (const auto& [match, keys] : found) {
      const auto key =
          std::ranges::find_if(keys, [&](const auto& each) { return unclaimed_.contains(each); });
      if (key == keys.end()) continue;
      const FileRecord& record = unclaimed_.at(*key);
      const bool has_own = !match->known_as.empty();
      if (has_own && match->listed.record.position.bytes >= record.position.bytes) continue;
      compare(*match, record);
      if (match->listed.state == FileState::kUnreadable) continue;
      has_freed |= has_own;
      claim(*match, *key);
    }
    return has_freed;
  }

  /// While a file is compressed or rotated by copying, both are there for a moment.
  void hold_back_fresh_copies() {
    const auto is_fresh = [](const Match& match) {
      const SourceFile& file = match.listed.file;
      return file.is_watched && file.version.empty() && match.listed.state == FileState::kNew;
    };
    if (std::ranges::none_of(matches_, is_fresh)) return;
    FileIndex index;
    for (const Match& match : matches_) {
      if (match.listed.record.has_records) index.add(match.known_as, match.listed.record.position);
    }
    if (index.empty()) return;
    inventory_.files_waiting +=
        static_cast<std::int64_t>(std::erase_if(matches_, [&](Match& match) {
          return is_fresh(match) && !find_starts(match, index).empty();
        }));
  }

  /// A file that is no other has the record of its path, unless that has moved away.
  void claim_overwritten(Match& match) {
    if (!match.known_as.empty()) return;
    FileState& state = match.listed.state;
    if (unclaimed_.contains(match.listed.file.key)) {
      claim(match, match.listed.file.key);
      if (state == FileState::kNew) state = FileState::kRewritten;
    } else if (state == FileState::kRewritten) {
      state = FileState::kNew;
    }
  }

  void enter(Match& match) {
    auto& [file, state, record, was_rotated] = match.listed;
    const bool has_moved = !match.known_as.empty() && match.known_as != file.key;
    if (has_moved) {
      if (record.stream.empty()) record.stream = source_.stream_of(match.known_as);
      // Where its old path no longer gives the stream that it did, the config has changed.
      const bool keeps_stream = match.known_as.starts_with(kDisplacedPrefix) ||
                                source_.stream_of(match.known_as) == record.listed_stream();
      const bool stays =
          keeps_stream && record.stream != file.stream && wal_.tables.contains(record.stream);
      record.stream_by_path = stays ? file.stream : "";
      was_rotated = taken_paths_.contains(match.known_as);
      tell_of_move(match);
    }
    if (record.stream_by_path == file.stream) {
      file.stream = record.stream;
    } else {
      record.stream = file.stream;
      record.stream_by_path.clear();
    }
    const bool stays_as_it_is = state == FileState::kSame && !has_moved;
    if (record.id == 0 && !file.key.empty()) record.id = ++last_id_;
    file.id = record.id;

    const std::string version = state == FileState::kSame && !match.is_waiting ? file.version : "";
    if (has_moved) {
      inventory_.updates.try_emplace(match.known_as);
      inventory_.updates[file.key] = {version, to_cursor(record)};
    } else if (const auto known = positions_.find(file.key);
               stays_as_it_is && known->second.version != version) {
      inventory_.updates[file.key] = {version, known->second.cursor};
    }
    if (match.is_waiting) {
      ++inventory_.files_waiting;
      if (!file.is_watched)
        pipeline_.runtime.log.warn("{}: {}", display_name(file), kWaitsForWriter);
    }
    inventory_.files.push_back(std::move(match.listed));
  }

  void tell_of_move(const Match& match) const {
    const ListedFile& listed = match.listed;
    const std::string text = fmt::format(
        "{} has the content that was loaded from {}, so only what follows that is new",
        display_name(listed.file),
        match.known_as.starts_with(kDisplacedPrefix) ? "an earlier file" : match.known_as);
    if (listed.record.stream_by_path.empty()) {
      pipeline_.runtime.log.info("{}", text);
    } else {
      pipeline_.runtime.log.warn("{}, and its table stays {}", text, listed.record.stream);
    }
  }

  void enter_gone(const std::string& key, FileRecord record, bool is_emptied) {
    if (record.stream.empty()) record.stream = source_.stream_of(key);
    if (is_emptied) inventory_.emptied.insert(key);
    if (!inventory_.updates.contains(key)) {
      inventory_.gone.emplace(key, std::move(record));
      return;
    }
    if (record.id == 0) record.id = ++last_id_;
    const std::string spare = fmt::format("{}{}", kDisplacedPrefix, record.id);
    inventory_.updates[spare] = {.cursor = to_cursor(record)};
    inventory_.gone.emplace(spare, std::move(record));
  }

  const Pipeline& pipeline_;
  const WalState& wal_;
  Source& source_;
  const SourcePositions& positions_;
  const std::stop_token& stop_;
  std::map<std::string, FileRecord> unclaimed_;
  /// The known paths at which there is a file that may have changed.
  std::set<std::string> taken_paths_;
  std::int64_t last_id_ = 0;
  std::vector<Match> matches_;
  Inventory inventory_;
};

}  // namespace

Inventory take_inventory(const Pipeline& pipeline, const WalState& wal,
                         std::vector<SourceFile> listed, const SourcePositions& positions,
                         const std::stop_token& stop) {
  return Matcher(pipeline, wal, positions, stop).run(std::move(listed));
}

}  // namespace skippr
