#include "wal/sweep.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/time.h"
#include "io/thread_pool.h"
#include "wal/segment_name.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

constexpr const char* kSweepNote = "sweep";
constexpr std::size_t kRemovers = 32;

}  // namespace

std::vector<std::string> unlisted_files(const WalFolder& folder, const WalState& state) {
  std::set<std::string_view> listed;
  for (const auto& [name, table] : state.tables) {
    for (const Segment& segment : table.segments) listed.insert(segment.file);
  }
  std::vector<std::string> files = folder.segments().list();
  std::erase_if(files, [&](const std::string& file) { return listed.contains(file); });
  std::ranges::sort(files);
  return files;
}

void discard_all(SegmentStore& store, std::span<const std::string> files) {
  if (files.empty()) return;
  // Commits wait meanwhile, and each file costs a request.
  ThreadPool pool(static_cast<int>(std::min(kRemovers, files.size())));
  std::vector<std::future<void>> removals;
  for (const std::string& file : files) {
    removals.push_back(pool.submit([&] { store.discard(file); }));
  }
  for (std::future<void>& removal : removals) removal.get();
}

void sweep_if_due(Wal& wal) {
  const WalState& state = wal.state();
  const auto note = state.notes.find(kSweepNote);
  std::istringstream last(note == state.notes.end() ? "0" : note->second);
  std::int64_t swept_at_ms = 0;
  last >> swept_at_ms;
  const std::chrono::milliseconds since(now_millis() - swept_at_ms);
  if (abs(since) < wal.folder().journal_store().grace()) return;

  const std::set<std::string> noted(std::istream_iterator<std::string>{last}, {});
  std::vector<std::string> doomed;
  std::vector<std::string> waiting;
  for (const std::string& file : unlisted_files(wal.folder(), state)) {
    const std::optional<std::int64_t> commit = commit_in_name(file);
    if (noted.contains(file)) {
      doomed.push_back(file);
    } else if (commit && commit <= state.last_commit) {  // A later one may be on its way.
      waiting.push_back(file);
    }
  }
  discard_all(wal.folder().segments(), doomed);
  wal.note(kSweepNote, fmt::format("{} {}", now_millis(), fmt::join(waiting, " ")));
}

}  // namespace skippr
