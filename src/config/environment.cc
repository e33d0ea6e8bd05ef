#include "config/environment.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "config/place.h"
#include "config/reference.h"
#include "config/text_file.h"
#include "io/disk.h"

namespace skippr {
namespace {

using Variables = std::map<std::string, std::string>;

/// Removes the first line from `text` and returns it.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Removes the quoted string that `text` starts with, which may span lines, and returns its value.
std::optional<std::string> take_quoted(std::string_view& text) {
  constexpr std::string_view kEscaped = "nrt\"\\$";
  constexpr std::string_view kMeant = "\n\r\t\"\\$";
  const char quote = text.front();
  std::string value;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      text.remove_prefix(i + 1);
      return value;
    }
    const bool escapes =
        quote == '"' && text[i] == '\\' && i + 1 < text.size() && kEscaped.contains(text[i + 1]);
    value += escapes ? kMeant[kEscaped.find(text[++i])] : text[i];
  }
  return std::nullopt;
}

/// Other tools read these files too, so a line that assigns nothing is passed over.
void read_env_file(const std::filesystem::path& file, Variables& variables) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return;  // `.env` is often a virtualenv.
  Place place = Place::in_file(file);
  const std::string content = decode_text(read_file(file).value_or(""), place).text;
  for (std::string_view rest = content; !rest.empty();) {
    const std::string_view start = rest;
    const std::string_view line = take_line(rest);
    const std::size_t equals = line.find('=');
    std::string_view name = trim(line.substr(0, equals));
    if (name.starts_with("export ")) name = trim(name.substr(name.find(' ')));
    if (equals == std::string_view::npos || !is_variable_name(name)) continue;

    const std::string_view value = line.substr(equals + 1);
    if (!trim(value).starts_with('"') && !trim(value).starts_with('\'')) {
      variables[std::string(name)] =
          trim(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
      continue;
    }
    rest = start.substr(line.find_first_of("\"'"));
    const auto quoted = take_quoted(rest);
    const std::string_view after = trim(take_line(rest));
    if (!quoted || !(after.empty() || after.starts_with('#'))) {
      const auto before = std::string_view(content).substr(0, content.size() - start.size());
      place.line = 1 + static_cast<int>(std::ranges::count(before, '\n'));
      place.fail(fmt::format("the quotes around the value of {} do not match", name),
                 "End the value with the quote that it starts with.");
    }
    variables[std::string(name)] = *quoted;
  }
}

}  // namespace

Environment process_environment() {
  return [](const std::string& name) -> std::optional<std::string> {
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): we set none
    if (value == nullptr) return std::nullopt;
    return value;
  };
}

Environment with_env_files(Environment environment, const std::filesystem::path& folder) {
  Variables variables;
  read_env_file(folder / ".env", variables);
  read_env_file(folder / ".env.local", variables);
  return [environment = std::move(environment),
          variables = std::move(variables)](const std::string& name) -> std::optional<std::string> {
    if (auto value = environment(name)) return value;
    const auto found = variables.find(name);
    if (found == variables.end()) return std::nullopt;
    return found->second;
  };
}

}  // namespace skippr
