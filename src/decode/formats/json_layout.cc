#include "decode/formats/json_layout.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "base/text.h"
#include "decode/formats/json_types.h"
#include "schema/names.h"
#include "schema/schema.h"

namespace skippr {
namespace {

/// As `next_page_token` does, but not `page_title` or `credit_limit`.
bool names_paging(const std::string& name) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"api",    "capacity",  "consumed", "context",    "continuation", "count",  "current",
       "cursor", "evaluated", "has",      "incomplete", "key",          "last",   "limit",
       "link",   "links",     "max",      "more",       "next",         "object", "odata",
       "offset", "ok",        "page",     "pages",      "pagination",   "paging", "per",
       "prev",   "previous",  "results",  "scanned",    "size",         "skip",   "success",
       "token",  "total",     "url",      "version"});
  constexpr auto kNotAlone = std::to_array<std::string_view>(
      {"capacity", "context", "current", "key", "last", "link", "max", "size", "url", "version"});
  return !std::ranges::contains(kNotAlone, name) &&
         std::ranges::all_of(split(name, '_'), [&](std::string_view word) {
           return std::ranges::contains(kWords, word);
         });
}

/// Whether `member` is a container under a name that only a response would give it.
bool is_generic_content(const Node& member) {
  constexpr auto kNames = std::to_array<std::string_view>({"data", "records", "results", "value"});
  return is_nested(member.kind()) && std::ranges::contains(kNames, column_name(member.key));
}

bool has_generic_content(const Node& object) {
  for (const Node& member : Children(object)) {
    if (is_generic_content(member)) return true;
  }
  return false;
}

/// Whether a member of `object` is about the response, so that to leave it out loses no data. An
/// order has a total and a status too, and a station's readings have metadata.
bool describes_response(const Node& member, const Node& object) {
  const std::string name = column_name(member.key);
  if (name == "total") return member.kind() == Kind::kLong;
  if (name == "type") return member.text == "FeatureCollection";
  if (name == "status") {
    constexpr auto kFine = std::to_array<std::string_view>({"ok", "success", "200"});
    return std::ranges::contains(kFine, ascii_lower(member.text));
  }
  if (name != "meta" && name != "metadata" && name != "response_metadata")
    return names_paging(name);
  if (name == "response_metadata" || has_generic_content(object)) return true;
  for (const Node& inner : Children(member)) {
    if (!describes_response(inner, member)) return false;
  }
  return member.kind() == Kind::kStruct;
}

bool holds_records(const Node& value) {
  if (value.kind() != Kind::kList) return false;
  if (value.size == 1) return is_generic_content(value);
  for (const Node& element : Children(value)) {
    if (element.kind() != Kind::kStruct) return false;
  }
  return true;
}

/// The array of records in `object` if that is an envelope, or null. Its path goes on `path`.
const Node* find_enveloped(const Node& object, std::string& path) {
  const Node* content = nullptr;
  for (const Node& member : Children(object)) {
    const bool may_be_data = holds_records(member) && column_name(member.key) != "links";
    if (!may_be_data && describes_response(member, object)) continue;
    if (content != nullptr) return nullptr;
    content = &member;
  }
  if (content == nullptr) return nullptr;
  path = join_path(path, content->key);
  if (content->kind() == Kind::kStruct) return find_enveloped(*content, path);
  return holds_records(*content) ? content : nullptr;
}

bool is_dynamodb_item(const Node& record) {
  Tape tape;
  for (const Node& member : Children(record)) {
    if (!add_dynamodb_value(member, {}, tape)) return false;
  }
  return record.kind() == Kind::kStruct && record.size > 1;
}

JsonTypes guess_json_types(const Node& record) {
  if (is_dynamodb_item(record)) return JsonTypes::kDynamodb;
  Tape tape;
  const auto is_wrapper = [&](const Node& value) { return add_mongodb_value(value, {}, tape); };
  return std::ranges::any_of(std::span(&record, record.size).subspan(1), is_wrapper)
             ? JsonTypes::kMongodb
             : JsonTypes::kPlain;
}

}  // namespace

JsonLayout guess_json_layout(const Node& document) {
  if (document.kind() != Kind::kStruct || document.size == 1) return {};
  const Node& first = *Children(document).begin();
  if (first.key == "Item" && first.size + 1 == document.size && is_dynamodb_item(first)) {
    return {"Item", JsonTypes::kDynamodb};
  }
  std::string path;
  // An item whose one attribute is a list looks like an envelope.
  const Node* records = is_dynamodb_item(document) ? nullptr : find_enveloped(document, path);
  if (records == nullptr) return {.types = guess_json_types(document)};
  if (records->size == 1) return {path};
  return {path, guess_json_types(*Children(*records).begin())};
}

}  // namespace skippr
