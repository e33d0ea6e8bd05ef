#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "decode/values/node.h"

namespace skippr::http_client {

/// Where an incremental scrape begins.
struct Bookmark {
  /// A value of `cursor_field`, as the API spelt it.
  std::optional<std::string> value;
  /// Checksums of the loaded records that the API may send again when it is asked from there.
  std::multiset<std::uint64_t> loaded;
};

/// Bookmark::loaded as it is stored, and its inverse.
std::string to_text(const std::multiset<std::uint64_t>& loaded);
std::multiset<std::uint64_t> parse_loaded(std::string_view text);

/// Finds the next bookmark among the records of one scrape.
///
/// A record may change after its page was read. So the bookmark takes no time from after the scrape
/// began, and the next scrape reads the records that have such a time again.
class Cursor {
 public:
  /// Unless it `remembers`, it leaves Bookmark::loaded empty.
  Cursor(Bookmark since, bool remembers);

  const Bookmark& since() const { return since_; }

  /// Comes before the records of each page. `asked_at` is in seconds since the epoch.
  void begin_page(std::int64_t asked_at);

  /// Takes a record, whose `value` is empty if it has none. False if it has been loaded before.
  bool admit(const Node& record, std::string_view value);

  /// Whether a record was from before the bookmark that the API was given.
  bool has_met_older() const { return has_met_older_; }

  Bookmark finish() const;

 private:
  bool is_recent(std::string_view value) const;

  Bookmark since_;
  bool remembers_;
  /// Those of `since_.loaded` that have not come again.
  std::multiset<std::uint64_t> awaited_;
  std::int64_t began_at_ = 0;
  std::int64_t pages_ = 0;
  /// Its records are those at its value.
  Bookmark greatest_;
  /// The records with a recent value, or none.
  std::multiset<std::uint64_t> beyond_;
  bool has_met_older_ = false;
};

}  // namespace skippr::http_client
