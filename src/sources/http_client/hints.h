// What a reply says about itself, in the words that APIs commonly use.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "decode/values/node.h"
#include "sources/http_client/settings.h"

namespace skippr::http_client {

struct Hint {
  /// The header's name or the member's path, as `ignored_hints` takes it.
  std::string name;
  /// It may hold a secret.
  std::string text;
  std::int64_t number = 0;
  /// A total that may count only the records of its own page.
  bool may_be_of_page = false;
  bool is_header = false;
};

/// A code or a message, which may tell of an error if pages with records have had another.
struct Status {
  Hint hint;
  /// The text, less what changes from one reply to the next.
  std::string gist;
  /// It says in so many words that all is well, or that there are no records.
  bool is_harmless = false;
  bool is_http_failure = false;
};

struct Hints {
  /// The request failed, in whole or in part.
  std::optional<Hint> error;
  /// A flag that says that more pages follow.
  std::optional<Hint> more;
  /// One that says that none does.
  bool is_last = false;
  std::optional<Hint> next_link;
  /// Any other value that asks for the next page.
  std::optional<Hint> next_token;
  /// There is a place for one of those two, with nothing in it.
  bool has_empty_next = false;
  /// Values such as `cursor` and `after`, which may lead on or only say where this page is.
  std::vector<Hint> positions;
  std::vector<Status> statuses;
  std::optional<Hint> total_records;
  std::optional<Hint> total_pages;
};

/// A member of an object, at any depth outside its lists.
struct Member {
  std::string path;
  const Node* value = nullptr;
};

/// Whether a value is null, false, zero or empty, in any spelling.
bool is_nothing(const Node& value);

Hints read_hints(const http::Headers& headers, const Settings& settings);

/// Whether a value is like `links: [{rel: next, href: ...}]`, and so holds no records.
bool is_list_of_links(const Node& value);

/// Adds the hints of a page that is one object. `lists` are the members that could hold records.
/// With `is_envelope`, the config says that the object is not itself a record.
void add_hints(Hints& hints, std::span<const Member> members, std::span<const Member> lists,
               const Settings& settings, bool is_envelope);

/// The sentence that tells a user how to overrule `hint`.
std::string how_to_ignore(const Hint& hint);

}  // namespace skippr::http_client
