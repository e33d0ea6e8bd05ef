#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>

#include "sources/http_client/coverage.h"
#include "sources/http_client/fetcher.h"
#include "sources/http_client/page_guard.h"

namespace skippr::http_client {

/// What one scrape passes on to the next.
struct Memory {
  Bookmark bookmark;
  Habit habit;
  /// Some page has had `next_path`.
  bool knows_next_path = false;
};

/// One walk from the first page to the last. It ends only if it has no reason to think that it
/// missed a record, and throws otherwise.
class Scrape {
 public:
  /// Under a policy that replaces the table's rows, it ignores the bookmark.
  /// The references must outlive it.
  Scrape(const Settings& settings, Fetcher& fetcher, Memory memory,
         const StreamTreatment& treatment);

  bool is_over() const { return !url_; }
  std::int64_t pages() const { return pages_; }

  /// Reads the next page if its time has come, and returns its bytes if they have anything new.
  std::optional<Chunk> next(std::chrono::milliseconds poll_timeout);

  /// Whether the API has sent a record from before the bookmark.
  bool has_met_older() const { return cursor_.has_met_older(); }

  /// Once it is over.
  Memory memory() const { return {cursor_.finish(), guard_.habit(), coverage_.knows_next_path()}; }

 private:
  void check(const Page& page);
  std::optional<std::string> url_after(const Page& page, const std::string& url,
                                       const std::optional<std::string>& link);
  std::optional<std::string> follow_hint(const Page& page, const std::string& url);
  std::string url_with(std::string_view value) const;

  const Settings& settings_;
  Fetcher& fetcher_;
  Cursor cursor_;
  /// With the incremental cursor, but no page's parameter.
  std::string base_url_;
  PageGuard guard_;
  Coverage coverage_;
  std::optional<std::string> url_;
  /// The page or offset that `url_` asks for.
  std::int64_t count_;
  std::int64_t pages_ = 0;
  std::int64_t empty_pages_in_a_row_ = 0;
  std::int64_t bytes_ = 0;
  std::unordered_set<std::uint64_t> seen_urls_;
  std::unordered_set<std::uint64_t> seen_pages_;
};

}  // namespace skippr::http_client
