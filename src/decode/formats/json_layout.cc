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

/// Whether a key beside the records is about the response, so that to leave it out loses no data.
bool describes_response(std::string_view key) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"count",  "cursor",   "limit",   "links", "meta",     "metadata",  "more",       "next",
       "object", "odata",    "offset",  "ok",    "page",     "pages",     "pagination", "paging",
       "prev",   "previous", "success", "token", "consumed", "evaluated", "results",    "skip"});
  const std::string name = column_name(key);
  return name == "total" || name == "status" ||
         std::ranges::any_of(split(name, '_'), [&](std::string_view word) {
           return std::ranges::contains(kWords, word);
         });
}

bool is_list_of_objects(const Node& value) {
  if (value.kind() != Kind::kList || value.size == 1) return false;
  for (const Node& element : Children(value)) {
    if (element.kind() != Kind::kStruct) return false;
  }
  return true;
}

/// The array of records in `object` if that is an envelope, or null. Its path goes on `path`.
const Node* find_enveloped(const Node& object, std::string& path) {
  const Node* content = nullptr;
  for (const Node& member : Children(object)) {
    const bool may_be_data = is_list_of_objects(member) && column_name(member.key) != "links";
    if (!may_be_data && describes_response(member.key)) continue;
    if (content != nullptr) return nullptr;
    content = &member;
  }
  if (content == nullptr) return nullptr;
  path = join_path(path, content->key);
  if (content->kind() == Kind::kStruct) return find_enveloped(*content, path);
  return is_list_of_objects(*content) ? content : nullptr;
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
  return {path, guess_json_types(*Children(*records).begin())};
}

}  // namespace skippr
