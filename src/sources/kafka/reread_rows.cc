#include "sources/kafka/reread_rows.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "decode/values/render.h"

namespace skippr::kafka {
namespace {

bool is_before(const SourcePosition& a, const SourcePosition& b) { return compare(a, b) < 0; }

void keep_latest(std::map<std::string, SourcePosition>& latest, const std::string& name,
                 const SourcePosition& position) {
  SourcePosition& kept = latest.try_emplace(name, position).first->second;
  if (is_before(kept, position)) kept = position;
}

bool has_later(const std::map<std::string, SourcePosition>& latest, const std::string& name,
               const SourcePosition& position) {
  const auto found = latest.find(name);
  return found != latest.end() && is_before(position, found->second);
}

}  // namespace

/// Only the fields that the table merges by tell its rows apart. The values in `old_key`, which may
/// be null, outrank those in `key`.
std::string RereadRows::spell_key(const Node& key, const Node* old_key) const {
  std::string text;
  for (const Node& field : Children(key)) {
    if (!table_key_.is_merged_by(field.key)) continue;
    const Node* old = find_member(old_key, field.key);
    append_json(text, old != nullptr ? *old : field);
    text += ',';
  }
  return text;
}

void RereadRows::begin(bool is_restart, const Node* leaving) {
  // An unfinished reread has left its rows behind the others, or all rows if it emptied the table.
  touches_all_ = is_restart && (touches_all_ || !is_active_);
  if (!is_restart) end();
  for (Row& row : rows_ | std::views::values) row.unknown.reset();
  if (leaving != nullptr) {
    leaving_ = spell_key(*leaving);
    rows_.try_emplace(leaving_);
  }
  repeats_.reset();
  is_active_ = true;
}

void RereadRows::end() {
  is_active_ = touches_all_ = false;
  leaving_.clear();
  rows_.clear();
  repeats_.reset();
}

RereadRows::Verdict RereadRows::judge_delete(const Node& key, bool is_repeat) {
  const std::string own = spell_key(key);
  if (is_repeat && is_untouched(own)) return Verdict::kSkip;
  rows_.try_emplace(own);
  return Verdict::kApply;
}

RereadRows::Verdict RereadRows::judge_write(const Message& message, const ChangeEvent& event,
                                            const Node& key, const Node* old_key, bool is_repeat,
                                            std::vector<std::string>& unchanged) {
  const std::string own = spell_key(key);
  const std::string from = spell_key(key, old_key);
  std::vector<std::string> unknown = unchanged;
  const auto old = rows_.find(from);
  if (old != rows_.end() && old->second.unknown) {
    std::erase_if(unknown, [&](const std::string& field) {
      return !std::ranges::contains(*old->second.unknown, field);
    });
  }
  if (is_repeat && is_untouched(own) && unknown == unchanged) return Verdict::kSkip;

  // A row that keeps its key may take a later value of its own, which a repeat then writes anyway.
  bool lacks_values = false;
  if (!unknown.empty()) {
    const SourcePosition position = position_of(message, event);
    lacks_values = is_removed_later(own, source_of(message, event), position);
    if (lacks_values) {
      std::erase_if(unchanged,
                    [&](const auto& field) { return std::ranges::contains(unknown, field); });
    } else if ((old != rows_.end() && old->second.lacks_values) ||
               (from != own && (is_repeat || !is_as_it_was(from, position)))) {
      return Verdict::kLost;
    }
  }
  rows_.try_emplace(from);
  rows_[own] = {std::move(unknown), lacks_values};
  return Verdict::kApply;
}

bool RereadRows::is_removed_later(const std::string& key, const std::string& source,
                                  const SourcePosition& position) {
  const Repeats& ahead = repeats();
  const auto deletes = ahead.deletes.find(key);
  return has_later(ahead.last_truncate, source, position) ||
         (deletes != ahead.deletes.end() &&
          std::ranges::any_of(deletes->second,
                              [&](const auto& later) { return is_before(position, later); }));
}

/// Whether the table has the row that has just left this key.
bool RereadRows::is_as_it_was(const std::string& key, const SourcePosition& position) {
  const auto row = rows_.find(key);
  return row != rows_.end() && !row->second.lacks_values &&
         !has_later(repeats().last_write, key, position);
}

const RereadRows::Repeats& RereadRows::repeats() {
  if (repeats_) return *repeats_;
  Repeats found;
  ConnectJson key;
  ConnectJson value;
  feeders_.search(Among::kRepeats, [&](const Message& message) {
    const auto event = find_change(message, value);
    if (!event) return false;
    const SourcePosition position = position_of(message, *event);
    if (event->operation == Operation::kTruncate) {
      keep_latest(found.last_truncate, source_of(message, *event), position);
    } else if (message.key && !key.parse(*message.key) && if_object(key.payload()) != nullptr) {
      const std::string own = spell_key(*key.payload());
      event->operation == Operation::kDelete ? found.deletes[own].push_back(position)
                                             : keep_latest(found.last_write, own, position);
    }
    return false;
  });
  // The last delete of that key has left its row in the table.
  if (const auto kept = found.deletes.find(leaving_); kept != found.deletes.end()) {
    kept->second.erase(std::ranges::max_element(kept->second, is_before));
  }
  return repeats_.emplace(std::move(found));
}

}  // namespace skippr::kafka
