#include "config/place.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr {
namespace {

std::string joined(std::string_view left, std::string_view separator, std::string_view right) {
  return fmt::format("{}{}{}", left, left.empty() || right.empty() ? "" : separator, right);
}

}  // namespace

Place Place::in_file(const std::filesystem::path& file) {
  std::error_code no_working_directory;
  const auto relative =
      file.lexically_relative(std::filesystem::current_path(no_working_directory));
  return {.file = relative.empty() || *relative.begin() == ".." ? file : relative};
}

Place Place::at(const ConfigValue& member) const {
  return {.file = file, .line = member.line, .path = joined(path, ".", member.key)};
}

Place Place::at(const ConfigValue& map, std::string_view key) const {
  if (const ConfigValue* member = map.find(key)) return at(*member);
  return {.file = file, .line = line, .path = joined(path, ".", key)};
}

std::string Place::describe() const {
  const bool has_line = !file.empty() && line > 0;
  return printable(joined(has_line ? fmt::format("{}:{}", file, line) : file, ": ", path));
}

void Place::fail(std::string_view message, std::string_view hint) const {
  throw Error(ErrorKind::kConfig, joined(describe(), ": ", printable(message)), printable(hint));
}

}  // namespace skippr
