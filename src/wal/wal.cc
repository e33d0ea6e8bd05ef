#include "wal/wal.h"

#include <ranges>
#include <utility>
#include <vector>

#include "wal/held_rows.h"
#include "wal/locks.h"
#include "wal/reset_note.h"
#include "wal/segment_name.h"
#include "wal/segment_store.h"
#include "wal/sweep.h"

namespace skippr {
namespace {

std::unique_ptr<Tenure> take_over(const WalFolder& folder, const std::stop_token& stop) {
  folder.segments().prepare();
  // This refuses segments whose journal is lost, which a new one would take for orphans.
  folder.has_journal();
  if (folder.is_shared()) local_disk().create_folders(folder.root());
  return folder.journal_store().take_over(stop);
}

bool is_trickle(const Commit& commit) {
  return commit.segments.empty() && commit.schemas.empty() && commit.replayed.empty() &&
         commit.delivered.empty();
}

}  // namespace

Wal::Wal(WalFolder folder, const std::stop_token& stop, Held held)
    : folder_(std::move(folder)), tenure_(take_over(folder_, stop)) {
  reload();
  if (held == Held::kSeal) seal_held_rows(*this);
  check_held_rows(state_.held);
}

void Wal::reload() {
  state_ = journal().state();
  remove_unlisted_files();
}

void Wal::remove_unlisted_files() {
  // There the files may be a successor's. They are left to a sweep, which is safe from one.
  if (folder_.is_shared()) return;
  for (const std::string& file : unlisted_files(folder_, state_)) {
    // A query may still be reading a segment that a statement has unlisted.
    const std::int64_t commit = commit_in_name(file).value_or(0);
    const bool was_committed = commit > 0 && commit <= state_.last_commit;
    if (!was_committed || !Pin::is_held(folder_.pins_file(), commit)) {
      folder_.segments().remove(file);
    }
  }
}

std::string Wal::name_segment(int place) { return new_segment_name(state_.last_commit + 1, place); }

void Wal::append(const Commit& commit) {
  journal().append(commit);
  if (!is_trickle(commit)) {
    state_ = journal().state();
    return;
  }
  // These come by the thousand, and must not each pay for reading the journal.
  state_.last_commit = commit.number;
  for (const HeldRows& held : commit.held) {
    state_.tables[held.table].rows += held.rows;
    state_.held.emplace_back(held).committed_at_ms = commit.committed_at_ms;
  }
}

void Wal::mark_delivered(const std::string& table, std::int64_t commit) {
  journal().mark_delivered(table, commit);
  state_.tables[table].delivered_through = commit;
}

void Wal::note(const std::string& topic, const std::string& text) {
  journal().note(topic, text);
  state_.notes[topic] = text;
}

void Wal::reclaim(std::span<const Segment> segments) {
  // A query that takes its pin after this test finds these rows in the sink.
  std::vector<Segment> unpinned;
  const auto share_commit = [](const Segment& a, const Segment& b) { return a.commit == b.commit; };
  for (const auto some : segments | std::views::chunk_by(share_commit)) {
    if (!Pin::is_held(folder_.pins_file(), some.front().commit)) unpinned.append_range(some);
  }
  if (!unpinned.empty()) {
    journal().forget(unpinned);
    state_ = journal().state();
  }
  if (folder_.is_shared()) {
    sweep_if_due(*this);
    return;
  }
  for (const Segment& segment : unpinned) folder_.segments().remove(segment.file);
}

void Wal::intend(const std::optional<Alteration>& alteration) {
  journal().intend(alteration);
  state_.alteration = alteration;
}

void Wal::alter(const Alteration& alteration, const RewrittenSegments& rewritten) {
  journal().alter(alteration, rewritten);
  reload();
}

void Wal::reset(Forget what) {
  // No sync may follow to sweep them. Listed before the write, none can be a successor's.
  std::vector<std::string> files;
  if (folder_.is_shared()) files = folder_.segments().list();
  std::erase_if(files, [](const std::string& file) { return !commit_in_name(file); });
  note(kResetNote, std::to_string(state_.last_commit));
  journal().reset(what);
  reload();
  discard_all(folder_.segments(), files);
}

}  // namespace skippr
