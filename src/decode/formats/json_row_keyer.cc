#include "decode/formats/json_row_keyer.h"

#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {
namespace {

std::string positional_key(std::size_t index) { return fmt::format("column_{}", index + 1); }

}  // namespace

std::vector<std::string> json_row_keys(std::span<const std::string> header) {
  std::vector<std::string> keys;
  std::set<std::string> taken;
  std::map<std::string, int> repeats;
  for (const std::string_view name : header) {
    const std::string own = trim(name).empty() ? positional_key(keys.size()) : std::string(name);
    std::string key = own;
    while (!taken.insert(key).second) key = fmt::format("{} {}", own, ++repeats[own] + 1);
    keys.push_back(std::move(key));
  }
  return keys;
}

void JsonRowKeyer::accept(const Node& record, std::string_view raw) {
  if (record.kind() != Kind::kList) return sink_.accept(record, raw);
  if (record.size == 1) return sink_.leave_out("an empty row", raw);
  std::size_t width = 0;
  for ([[maybe_unused]] const Node& value : Children(record)) ++width;
  if (!header_.empty() && width > header_.size()) {
    return reject(
        {failure::kInvalidJson,
         fmt::format("the row has {} values, but the header has {}", width, header_.size())},
        raw);
  }
  if (width == header_.size() && repeats_header(record)) {
    return sink_.leave_out("a repeated header", raw);
  }
  while (keys_.size() < width) keys_.push_back(positional_key(keys_.size()));

  tape_.clear();
  const std::size_t object = tape_.open({}, Kind::kStruct);
  auto key = keys_.begin();
  for (const Node& value : Children(record)) tape_.copy(value, *key++);
  for (; !header_.empty() && key != keys_.end(); ++key) tape_.add(*key);
  tape_.close(object);
  sink_.accept(tape_.root(), raw);
}

void JsonRowKeyer::reject(Failure failure, std::string_view raw) {
  sink_.reject(std::move(failure), raw);
}

bool JsonRowKeyer::repeats_header(const Node& row) const {
  auto name = header_.begin();
  for (const Node& value : Children(row)) {
    if (value.kind() != Kind::kString || value.text != *name++) return false;
  }
  // A single value may well be the name of its column.
  return header_.size() > 1;
}

}  // namespace skippr
