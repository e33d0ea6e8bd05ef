#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sources/http_client/page.h"

namespace skippr::http_client {

/// Looks for signs that the pages of a scrape, between them, lack some of the API's records.
class Coverage {
 public:
  /// `settings` must outlive it. `knows_next_path` says that an earlier scrape has found something
  /// there. With `is_unique`, no record may come twice, even if it has changed meanwhile.
  Coverage(const Settings& settings, bool knows_next_path, bool is_unique);

  void add(const Page& page);

  /// Throws if records may be missing, now that nothing leads on from `last`.
  void check(const Page& last);

  bool knows_next_path() const { return knows_next_path_; }

 private:
  void check_for_more(const Page& last) const;
  std::optional<Hint> unused_position(const Page& last) const;
  /// Whether there have been just as many records as the API says that it has.
  bool has_stated_total() const;
  void check_next_path(const Page& last) const;
  void check_total(const std::optional<Hint>& total, std::int64_t count, const char* noun) const;
  void check_ids();

  const Settings& settings_;
  bool knows_next_path_;
  bool checks_ids_;
  std::int64_t records_ = 0;
  /// Those with records.
  std::int64_t pages_ = 0;
  std::optional<Hint> total_records_;
  std::optional<Hint> total_pages_;
  std::vector<std::uint64_t> ids_;
};

}  // namespace skippr::http_client
