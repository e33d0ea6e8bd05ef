#include "plugin/host.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr::plugin {
namespace {

std::string value_of(const Option& option, const Options& options) {
  if (option.secret) return options.secret(option.name).reveal();
  switch (option.type) {
    case OptionType::kInteger: return std::to_string(options.integer(option.name));
    case OptionType::kBoolean: return options.boolean(option.name) ? "true" : "false";
    case OptionType::kPath: return options.path(option.name);
    default: return options.text(option.name);
  }
}

ErrorKind kind_of(SkipprErrorKind kind) {
  switch (kind) {
    case SKIPPR_ERROR_CONFIG: return ErrorKind::kConfig;
    case SKIPPR_ERROR_RETRYABLE: return ErrorKind::kRetryable;
    case SKIPPR_ERROR_CONFLICT: return ErrorKind::kConflict;
    case SKIPPR_ERROR_CORRUPT_STATE: return ErrorKind::kCorruptState;
    default: return ErrorKind::kOutcomeUnknown;
  }
}

}  // namespace

Host::Host(const ConnectorSpec& spec, const Options& options)
    : SkipprHost{.option = get_option, .fail = take_failure}, plugin_(spec.plugin) {
  for (const Option& declared : spec.options) {
    if (!options.has(declared.name)) continue;
    const std::string& value = values_[declared.name] = value_of(declared, options);
    if (value.contains('\0')) options.reject(declared.name, "must not hold a NUL character");
    if (declared.type == OptionType::kPath) paths_.emplace_back(value);
    if (declared.secret && !value.empty()) {
      secrets_.emplace_back(value, options.as_written(declared.name));
    }
  }
  std::ranges::sort(secrets_, std::ranges::greater(),
                    [](const auto& secret) { return secret.first.size(); });
}

void Host::check(int status) {
  const std::optional<Error> failure = std::exchange(failure_, std::nullopt);
  if (status == 0) return;
  if (failure) throw failure->at(plugin_);
  throw Error(ErrorKind::kOutcomeUnknown, fmt::format("{} failed without saying why", plugin_),
              "Tell the plugin's author.");
}

const char* Host::get_option(SkipprHost* host, const char* name) noexcept {
  const auto& values = static_cast<Host*>(host)->values_;
  const auto found = values.find(std::string_view(name));
  return found == values.end() ? nullptr : found->second.c_str();
}

int Host::take_failure(SkipprHost* host, SkipprErrorKind kind, const char* message,
                       const char* hint) noexcept {
  Host& self = *static_cast<Host*>(host);
  self.failure_.emplace(kind_of(kind), self.without_secrets(message), self.without_secrets(hint));
  return 1;
}

std::string Host::without_secrets(const char* text) const {
  std::string result = text != nullptr ? text : "";
  for (const auto& [value, reference] : secrets_) {
    for (std::size_t at = result.find(value); at != std::string::npos;
         at = result.find(value, at + reference.size())) {
      result.replace(at, value.size(), reference);
    }
  }
  return escape_invalid_utf8(result);
}

}  // namespace skippr::plugin
