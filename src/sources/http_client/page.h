#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sources/http_client/cursor.h"
#include "sources/http_client/hints.h"
#include "sources/http_client/settings.h"

namespace skippr::http_client {

enum class PageForm : std::uint8_t { kEmpty, kArray, kLines, kObject };

/// A reply's body, and what a scrape needs to know of it.
struct Page {
  /// The body's own bytes, less the records that have been loaded before. Nothing if that leaves
  /// no record.
  std::optional<Chunk> chunk;
  PageForm form = PageForm::kEmpty;
  /// Its status or its Content-Type allows it to have no body.
  bool may_be_empty = false;
  /// With several lists, those of the longest.
  std::int64_t records = 0;
  /// It has several lists, and the settings do not say which holds the records.
  bool is_ambiguous = false;
  /// Equal for pages that repeat each other.
  std::uint64_t fingerprint = 0;
  /// Checksums of the records' `id`s.
  std::vector<std::uint64_t> ids;
  /// The keys of its first record.
  std::set<std::string> record_keys;
  bool has_cursor_field = false;
  /// What is at `next_path`, if it is there at all. Null is empty.
  std::optional<std::string> next;
  /// By its `has_more_path`, if that is there.
  std::optional<bool> has_more;
  Hints hints;

  // Of an object, by path.
  /// The lists that could hold the records, and their lengths.
  std::map<std::string, std::int64_t> lists;
  std::set<std::string> nulls;
  bool has_inner_objects = false;
  /// The config says that the records are inside it.
  bool is_envelope = false;
  /// The texts and numbers that are not empty.
  std::map<std::string, std::string> values;
};

/// What is known of a page before it is read.
struct Expectation {
  /// A single object is a line, and has no records inside it.
  bool has_lines = false;
  /// The pipeline takes its rows from within an object. If not, the whole object is one.
  bool has_record_path = false;
};

/// Throws kRetryable if the body breaks off or is not JSON at all. A bad record among good ones is
/// left to become a deadletter.
Page read_page(http::Response response, const Settings& settings, Cursor& cursor,
               Expectation expected);

}  // namespace skippr::http_client
