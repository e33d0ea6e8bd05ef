#include "sources/kafka/null_arrays.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "sources/kafka/json_object.h"

namespace skippr::kafka {
namespace {

/// Postgres stores values apart only from a row of about 2,000 bytes, and the largest ones first.
constexpr std::size_t kLargeRowBytes = 1500;
constexpr std::size_t kLargeArrayElements = 16;

bool is_large(const Node& row) {
  std::size_t bytes = 0;
  for (const Node& node : std::span(&row, row.size)) bytes += std::max(8UZ, node.text.size());
  return bytes >= kLargeRowBytes;
}

}  // namespace

void NullArrays::follow(const ConnectType* row) {
  fields_.clear();
  if (row == nullptr) return;
  for (const ConnectType& field : row->children) {
    if (field.lacks_placeholder) fields_.push_back(field.name);
  }
}

bool NullArrays::was_large(const std::string& field) const {
  return !large_.get().empty() && std::ranges::contains(split(large_.get(), '\n'), field);
}

void NullArrays::note(const Node& row) {
  for (const std::string& field : fields_) {
    const Node* array = find_member(&row, field);
    if (array != nullptr && array->size > kLargeArrayElements && !was_large(field) &&
        is_large(row)) {
      large_.set(large_.get() + field + '\n');
    }
  }
}

std::optional<std::string> NullArrays::find_doubtful(const Node& row) const {
  const auto found = std::ranges::find_if(fields_, [&](const std::string& field) {
    return find_member(&row, field) == nullptr && was_large(field);
  });
  return found == fields_.end() ? std::nullopt : std::optional(*found);
}

}  // namespace skippr::kafka
