// What a reply says about itself, under the names that APIs commonly use.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "decode/values/node.h"
#include "sources/http_client/settings.h"

namespace skippr::http_client {

struct Hint {
  /// The header's name or the member's path, as `ignored_hints` takes it.
  std::string name;
  /// It may hold a secret.
  std::string text;
  std::int64_t number = 0;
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

/// Adds the hints of a page that is one object. `lists` are the members that could hold records.
void add_hints(Hints& hints, std::span<const Member> members, std::span<const Member> lists,
               const Settings& settings);

/// The sentence that tells a user how to overrule `hint`.
std::string how_to_ignore(const Hint& hint);

}  // namespace skippr::http_client
