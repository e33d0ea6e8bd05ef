#include "sources/kafka/format.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr::kafka {
namespace {

bool is_control(unsigned char byte) {
  return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
}

/// Empty for what may be JSON that was damaged, or is no data at all.
std::string_view name_format(std::string_view value) {
  constexpr std::size_t kRegistryHeaderBytes = 5;
  if (value.starts_with('\0') && value.size() >= kRegistryHeaderBytes) {
    return "in a schema registry's format";
  }
  const std::string_view text = trim(value);
  if (text.starts_with('{')) return {};
  if (std::ranges::any_of(value, is_control)) return "in a binary format, such as Avro or Protobuf";
  if (text.starts_with('<') && text.ends_with('>')) return "XML";
  const bool is_array = text.starts_with('[') && text.ends_with(']');
  return is_array && trim(text.substr(1)).starts_with('{') ? "an array of objects" : "";
}

}  // namespace

Outcome refuse_other_format(std::string_view value, Failure failure) {
  const std::string_view format = name_format(value);
  if (format.empty()) return failure;
  failure.reason = fmt::format("the message is {}, which Skippr does not read", format);
  return Obstacle{std::move(failure), "Have the producer send one JSON object in each message."};
}

}  // namespace skippr::kafka
