#include "engine/files/inventory.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "engine/files/feed.h"
#include "engine/files/file_index.h"
#include "sources/common/file_rules.h"
#include "wal/reset_note.h"

namespace skippr {
namespace {

/// Enough to pass over what closes a JSON array.
constexpr std::size_t kProbeBytes = 4096;
/// The version of a file that an earlier run has found to be missing.
constexpr std::string_view kMissing = "missing";

/// Nothing if the entry is not a file's.
std::optional<FileRecord> record_of(const std::string& key, const SourcePosition& position) {
  if (key.starts_with("skippr://") && !key.starts_with(kDisplacedPrefix)) return std::nullopt;
  return parse_file_record(position.cursor);
}

/// The sink's rows still have the ids that were given out before.
std::int64_t last_id_before_reset(const SourcePositions& positions) {
  const auto found = positions.find(std::string(kKeptThroughReset));
  return found == positions.end() ? 0 : std::stoll(found->second.cursor);
}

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
      if (auto record = record_of(key, position)) unclaimed_.emplace(key, *std::move(record));
    }
    for (const FileRecord& record : unclaimed_ | std::views::values)
      last_id_ = std::max(last_id_, record.id);
  }

  Inventory run(std::vector<SourceFile> listed) && {
    std::map<std::string, SourceFile> empty;
    matches_.reserve(listed.size());
    for (SourceFile& file : std::exchange(listed, {})) {
      if (file.size == 0) {
        empty.emplace(file.key, file);
      } else {
        match_by_path(matches_.emplace_back(ListedFile{std::move(file)}));
      }
    }
    // A file that turns out to be another frees the record that it had.
    while (match_by(&FileRecord::position)) {
    }
    match_by(&FileRecord::rewritten);
    hold_back_fresh_copies();
    for (Match& match : matches_) claim_overwritten(match);
    enter_files_from_before_reset();
    inventory_.files.reserve(matches_.size());
    for (Match& match : matches_) enter(match);
    for (auto& [key, record] : unclaimed_) {
      if (auto file = empty.extract(key)) inventory_.emptied.insert(std::move(file));
      enter_gone(key, std::move(record));
    }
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
    if (match.listed.state != FileState::kRewritten) claim(match, file.key);
  }

  static bool may_be_another(const Match& match) {
    return !match.is_settled && !match.listed.file.key.empty() &&
           match.listed.state != FileState::kUnreadable;
  }

  std::vector<FileIndex::Twins*> find_starts(Match& match, FileIndex& index) {
    std::vector<FileIndex::Twins*> found;
    with_reader(match, [&](FileReader& reader) { found = index.find_starts_of(reader, stop_); });
    return found;
  }

  /// The longest known file that is still free, and that `file` may be.
  std::optional<std::string> choose(std::span<FileIndex::Twins* const> starts,
                                    const SourceFile& file) const {
    for (FileIndex::Twins* twins : starts) {
      while (!twins->empty() && !unclaimed_.contains(twins->front())) twins->pop_front();
      for (const std::string& key : *twins) {
        if (unclaimed_.contains(key) && stream_as(key, file)) return key;
      }
    }
    return std::nullopt;
  }

  /// Where later rows displace earlier ones, content that comes again after an absence is news, and
  /// cannot double anything.
  bool is_delivered_anew(const std::string& key, const FileRecord& record) const {
    return positions_.at(key).version == kMissing &&
           pipeline_.rules.policy_of(record.stream) != WritePolicy::kAppend;
  }

  /// The stream that the file keeps if it is the known one of `key`, or nothing if it cannot be.
  std::optional<std::string> stream_as(const std::string& key, const SourceFile& file) const {
    const FileRecord& record = unclaimed_.at(key);
    std::string stream = record.stream.empty() ? source_.stream_of(key) : record.stream;
    if (stream == file.stream || !pipeline_.rules.transform.namespace_fields.empty())
      return file.stream;
    // Where its old path no longer gives the stream that it did, it is the config that has changed.
    const bool is_fed = record.stream.empty() || key.starts_with(kDisplacedPrefix) ||
                        source_.stream_of(key) == record.listed_stream();
    if (!is_fed || !wal_.tables.contains(stream)) return file.stream;
    // Then its rows leave the one table anyway, or the other must have them.
    const bool follows_folders =
        source_.rules().removes_deleted ||
        pipeline_.rules.policy_of(stream) == WritePolicy::kReplaceTable ||
        pipeline_.rules.policy_of(file.stream) == WritePolicy::kReplaceTable;
    const auto own = positions_.find(file.key);
    const auto at_path =
        own == positions_.end() ? std::nullopt : parse_file_record(own->second.cursor);
    const bool is_long_gone =
        positions_.at(key).version == kMissing && record.position.bytes != file.size;
    if (follows_folders || is_long_gone || (at_path && at_path->stream != stream))
      return std::nullopt;
    return stream;
  }

  /// Finds the files that start with `content` of a known one. Returns whether a record was freed.
  bool match_by(ReadPosition FileRecord::* content) {
    if (std::ranges::none_of(matches_, may_be_another)) return false;
    FileIndex index;
    for (const auto& [key, record] : unclaimed_) {
      if (record.has_records && (record.*content).bytes > 0 && !is_delivered_anew(key, record))
        index.add(key, record.*content);
    }
    if (index.empty()) return false;

    std::vector<std::pair<Match*, std::vector<FileIndex::Twins*>>> found;
    for (Match& match : matches_ | std::views::filter(may_be_another)) {
      if (content == &FileRecord::rewritten && !match.known_as.empty()) continue;
      if (auto starts = find_starts(match, index); !starts.empty())
        found.emplace_back(&match, std::move(starts));
    }
    // Of several files that start alike, the likeliest has not moved, or has nothing more.
    std::ranges::stable_sort(found, std::greater(), [&](const auto& each) {
      const SourceFile& file = each.first->listed.file;
      const std::string& key = each.second.front()->front();
      const std::int64_t bytes = (unclaimed_.at(key).*content).bytes;
      return std::tuple(bytes, key == file.key, bytes == file.size);
    });
    bool has_freed = false;
    for (const auto& [match, starts] : found) {
      const auto key = choose(starts, match->listed.file);
      if (!key) continue;
      const bool has_own = !match->known_as.empty();
      ListedFile& listed = match->listed;
      if (has_own && listed.record.position.bytes >= unclaimed_.at(*key).position.bytes) continue;
      compare(*match, unclaimed_.at(*key));
      if (listed.state == FileState::kUnreadable) continue;
      has_freed |= has_own;
      const std::string stream = *stream_as(*key, listed.file);
      claim(*match, *key);
      listed.record.stream = stream;
      listed.record.stream_by_path = stream != listed.file.stream ? listed.file.stream : "";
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
    auto& [file, state, record] = match.listed;
    const bool has_moved = !match.known_as.empty() && match.known_as != file.key;
    if (has_moved) tell_of_move(match);
    if (record.stream_by_path == file.stream) {
      file.stream = record.stream;
    } else {
      record.stream = file.stream;
      record.stream_by_path.clear();
    }
    const bool is_newly_rewritten = note_rewrite(match);
    if (record.id == 0 && !file.key.empty()) record.id = ++last_id_;
    file.id = record.id;

    const std::string version = state == FileState::kSame && !match.is_waiting ? file.version : "";
    if (has_moved || is_newly_rewritten) {
      inventory_.updates.try_emplace(match.known_as);
      inventory_.updates[file.key] = {version, to_cursor(record)};
    } else if (const auto known = positions_.find(file.key);
               state == FileState::kSame && known->second.version != version) {
      inventory_.updates[file.key] = {version, known->second.cursor};
    }
    if (match.is_waiting) {
      ++inventory_.files_waiting;
      if (!file.is_watched)
        pipeline_.runtime.log.warn("{}: {}", display_name(file), kWaitsForWriter);
    }
    inventory_.files.push_back(std::move(match.listed));
  }

  /// So a file that waits for the user's choice is still known if it moves. Returns whether the
  /// record has changed.
  bool note_rewrite(Match& match) {
    ListedFile& listed = match.listed;
    const std::optional<OnFileChange> choice = source_.rules().on_change;
    if (listed.state != FileState::kRewritten || choice == OnFileChange::kAppend ||
        pipeline_.rules.policy_of(listed.file.stream) == WritePolicy::kReplaceTable) {
      return false;
    }
    ReadPosition start;
    with_reader(match, [&](FileReader& reader) {
      if (reader.next(kProbeBytes)) start = reader.position();
    });
    return std::exchange(listed.record.rewritten, start).checksum != start.checksum;
  }

  void tell_of_move(const Match& match) const {
    const ListedFile& listed = match.listed;
    const std::string text = fmt::format(
        "{} has the content that was loaded from {}, so only what follows that is new",
        display_name(listed.file),
        match.known_as.starts_with(kDisplacedPrefix) ? "an earlier file" : match.known_as);
    const Logger& log = pipeline_.runtime.log;
    if (!listed.record.stream_by_path.empty()) {
      log.warn("{}, and its table stays {}", text, listed.record.stream);
    } else if (positions_.at(match.known_as).version == kMissing) {
      log.warn("{}", text);
    } else {
      log.info("{}", text);
    }
  }

  void enter_files_from_before_reset() {
    std::set<std::string_view> listed;
    for (const auto& [key, position] : positions_) {
      if (!key.starts_with(kKeptThroughReset) || key == kKeptThroughReset) continue;
      if (listed.empty()) {
        for (const Match& match : matches_) listed.insert(match.listed.file.key);
      }
      const std::string path = key.substr(kKeptThroughReset.size());
      if (positions_.contains(path)) {
        inventory_.updates.try_emplace(key);
      } else if (!listed.contains(path)) {
        const std::string stream =
            position.cursor.empty() ? source_.stream_of(path) : position.cursor;
        inventory_.gone[key] = {.stream = stream, .has_unknown_rows = true};
      }
    }
  }

  void enter_gone(const std::string& key, FileRecord record) {
    if (record.stream.empty()) record.stream = source_.stream_of(key);
    if (!inventory_.updates.contains(key)) {
      if (const SourcePosition& known = positions_.at(key);
          known.version != kMissing && !matches_.empty()) {
        inventory_.updates[key] = {std::string(kMissing), known.cursor};
      }
      inventory_.gone.emplace(key, std::move(record));
      return;
    }
    if (record.id == 0) record.id = ++last_id_;
    const std::string spare = fmt::format("{}{}", kDisplacedPrefix, record.id);
    inventory_.updates[spare] = {std::string(kMissing), to_cursor(record)};
    inventory_.gone.emplace(spare, std::move(record));
  }

  const Pipeline& pipeline_;
  const WalState& wal_;
  Source& source_;
  const SourcePositions& positions_;
  const std::stop_token& stop_;
  std::map<std::string, FileRecord> unclaimed_;
  std::int64_t last_id_ = last_id_before_reset(positions_);
  std::vector<Match> matches_;
  Inventory inventory_;
};

}  // namespace

SourcePositions files_to_remember(const SourcePositions& positions) {
  SourcePositions kept;
  std::int64_t last_id = last_id_before_reset(positions);
  for (const auto& [key, position] : positions) {
    const auto record = record_of(key, position);
    if (record && record->has_records)
      kept[std::string(kKeptThroughReset) + key] = {std::string(kMissing), record->stream};
    if (record) last_id = std::max(last_id, record->id);
  }
  if (last_id > 0) kept[std::string(kKeptThroughReset)].cursor = std::to_string(last_id);
  return kept;
}

Inventory take_inventory(const Pipeline& pipeline, const WalState& wal,
                         std::vector<SourceFile> listed, const SourcePositions& positions,
                         const std::stop_token& stop) {
  return Matcher(pipeline, wal, positions, stop).run(std::move(listed));
}

}  // namespace skippr
