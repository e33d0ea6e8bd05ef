#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "sources/http_client/page.h"

namespace skippr::http_client {

/// Where an API's pages have had their records.
struct Habit {
  bool has_arrays = false;
  /// The paths of the lists, if pages are objects.
  std::set<std::string> lists;
  /// The keys that first records have had, if pages are JSON lines.
  std::set<std::string> line_keys;
  /// The paths of Page::values, if each page is one row and has had lists.
  std::set<std::string> row_values;
  /// Checksums of the codes and messages that came with the latest scrape's records.
  std::set<std::string> statuses;
};

/// Tells pages of records from the errors that some APIs send with a 200, which must neither end
/// the pages, nor be loaded, nor take a table's place.
class PageGuard {
 public:
  /// `settings` must outlive it. With `replaces`, a scrape with no records empties the table.
  PageGuard(const Settings& settings, Habit habit, bool replaces, bool has_record_path);

  /// Throws kRetryable unless the page is one of records. Empties one that rightly lacks its list.
  void check(Page& page);

  Expectation expectation() const { return {expects_lines(), has_record_path_}; }
  const Habit& habit() const { return habit_; }

 private:
  bool expects_lines() const { return !habit_.line_keys.empty(); }
  void check_empty(const Page& page) const;
  void check_line(const Page& page) const;
  void check_object(Page& page) const;
  void check_absence(Page& page, const std::set<std::string>& paths) const;
  void check_statuses(const Page& page) const;
  void learn_statuses(const Page& page);
  bool is_familiar_row(const Page& page) const;
  bool has_null_list(const Page& page, const std::string& path) const;
  void learn(const Page& page);

  const Settings& settings_;
  Habit habit_;
  bool replaces_;
  bool has_record_path_;
  bool is_first_ = true;
  bool has_met_records_ = false;
  /// The paths of Page::values so far.
  std::set<std::string> value_paths_;
};

}  // namespace skippr::http_client
