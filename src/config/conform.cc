#include "config/conform.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "config/reference.h"
#include "config/scalar.h"

namespace skippr {
namespace {

using enum ValueStage;

Place place_within(const Place& place, const ConfigValue& member, ValueStage stage) {
  return stage == kWritten ? place.at(member) : place;
}

void append_member(ConfigValue& map, const ConfigValue& original, ConfigValue conformed) {
  conformed.key = original.key;
  conformed.line = original.line;
  map.children.push_back(std::move(conformed));
}

void require_scalar(const ConfigValue& value, const Place& place) {
  if (value.is_scalar()) return;
  place.fail(value.is_null() ? "needs a value" : "must be a single value",
             "Put text in quotes if it is empty, is null, or starts with [ or {.");
}

void check_range(const Option& option, std::int64_t number, const Place& place) {
  if (option.min && number < *option.min)
    place.fail(fmt::format("must be at least {}", *option.min));
  if (option.max && number > *option.max)
    place.fail(fmt::format("must be at most {}", *option.max));
}

std::string choose(const Option& option, const std::string& text, const Place& place,
                   ValueStage stage) {
  if (option.choices.empty()) return text;
  for (const std::string& choice : option.choices) {
    if (equals_ignoring_case(choice, text)) return choice;
  }
  const bool has_near = stage == kWritten && nearest(text, option.choices);
  place.fail(fmt::format("must be one of {}", fmt::join(option.choices, ", ")),
             has_near ? suggest(text, option.choices) : "");
}

ConfigValue conform_scalar(const Option& option, const ConfigValue& value, const Place& place,
                           ValueStage stage) {
  require_scalar(value, place);
  const std::string& text = value.text;
  if (option.type == OptionType::kInteger) {
    const auto number = parse_integer(text);
    if (!number) place.fail("must be a whole number");
    check_range(option, *number, place);
    return ConfigValue::integer(*number);
  }
  if (option.type == OptionType::kBoolean) {
    const auto truth = parse_boolean(text);
    if (!truth) place.fail("must be true or false");
    return ConfigValue::boolean(*truth);
  }
  if (option.type == OptionType::kByteSize) {
    const auto size = parse_byte_size(text);
    if (!size) place.fail("must be a size in bytes", "Write it like 1000000, 512MB or 1.5GiB.");
    check_range(option, *size, place);
    return stage == kExpanded || parse_integer(text) ? ConfigValue::integer(*size) : text;
  }
  const bool is_path = option.type == OptionType::kPath;
  if (text.empty() && (is_path || option.required)) place.fail("must not be empty");
  if (is_path && text.contains('\0')) place.fail("must not hold a NUL character");
  return choose(option, text, place, stage);
}

ConfigValue conform_list(const Option& option, const ConfigValue& value, const Place& place,
                         ValueStage stage) {
  if (value.is_map()) place.fail("must be a list", "Write it like [a, b].");
  std::vector<ConfigValue> items = value.children;
  if (value.is_scalar() && option.type == OptionType::kExactList) {
    items.push_back(value);
  } else if (value.is_scalar()) {
    for (const std::string& piece : split(value.text, ',')) {
      if (!trim(piece).empty()) items.emplace_back(std::string(trim(piece)));
    }
  }
  for (ConfigValue& item : items) {
    // Whoever lists NULL or ~ means that text.
    if (item.text.empty()) require_scalar(item, place);
    const bool pending = stage == kWritten && has_reference(item.text, place);
    item = pending ? item.text : choose(option, item.text, place, stage);
  }
  return ConfigValue::list(std::move(items));
}

ConfigValue conform_map_value(const Option& option, const ConfigValue& value, const Place& place,
                              ValueStage stage) {
  if (option.type == OptionType::kObjectMap)
    return conform_block(option.members, value, place, stage);
  require_scalar(value, place);
  const bool pending = stage == kWritten && has_reference(value.text, place);
  if (pending || option.type == OptionType::kTextMap) return value.text;
  if ((value.kind == ConfigValue::Kind::kInteger && !parse_integer(value.text)) ||
      (value.kind == ConfigValue::Kind::kReal && !parse_real(value.text))) {
    place.fail("is beyond the range of a 64-bit number", "Put it in quotes to make it text.");
  }
  return value;
}

ConfigValue conform_map(const Option& option, const ConfigValue& value, const Place& place,
                        ValueStage stage) {
  require_map(value, place);
  ConfigValue map = ConfigValue::map();
  for (const ConfigValue& member : value.children) {
    append_member(map, member,
                  conform_map_value(option, member, place_within(place, member, stage), stage));
  }
  return map;
}

}  // namespace

ConfigValue conform(const Option& option, const ConfigValue& value, const Place& place,
                    ValueStage stage) {
  if (stage == kWritten) {
    if (option.secret && !is_reference(value.text)) {
      place.fail("is a secret, so it must be a ${NAME} reference and nothing else",
                 fmt::format("Put the value in an environment variable or in .env, and write "
                             "${{{}}} here.",
                             option.env.empty() ? "NAME" : option.env));
    }
    if (has_reference(value.text, place)) return value.text;
  }
  switch (option.type) {
    case OptionType::kList:
    case OptionType::kExactList: return conform_list(option, value, place, stage);
    case OptionType::kTextMap:
    case OptionType::kScalarMap:
    case OptionType::kObjectMap: return conform_map(option, value, place, stage);
    case OptionType::kObject: return conform_block(option.members, value, place, stage);
    default: return conform_scalar(option, value, place, stage);
  }
}

ConfigValue conform_block(std::span<const Option> options, const ConfigValue& block,
                          const Place& place, ValueStage stage) {
  require_map(block, place);
  ConfigValue conformed = ConfigValue::map();
  for (const ConfigValue& member : block.children) {
    const Option* option = find_option(options, member.key);
    if (option == nullptr) {
      std::vector<std::string> names(options.size());
      std::ranges::transform(options, names.begin(), &Option::name);
      if (stage == kWritten) fail_unknown("key", member, names, place);
      place.fail(fmt::format("takes only the keys {}", fmt::join(names, ", ")));
    }
    if (member.is_null()) continue;
    append_member(conformed, member,
                  conform(*option, member, place_within(place, member, stage), stage));
  }
  return conformed;
}

void require_map(const ConfigValue& value, const Place& place) {
  if (value.is_map() || value.is_null()) return;
  place.fail(
      "must be a map of keys to values",
      "Write `key: value` lines, indented below their parent, with a space after each colon.");
}

void fail_unknown(std::string_view noun, const ConfigValue& member,
                  std::span<const std::string> known, const Place& place) {
  // In `password:hunter2` or `password=hunter2`, YAML takes the value for part of the key.
  const std::string name = member.key.substr(0, member.key.find_first_of(":= "));
  const bool was_cut = name != member.key;
  const bool lacks_separator = was_cut && std::ranges::contains(known, name);
  Place{.file = place.file, .line = member.line, .path = place.path}.fail(
      fmt::format("unknown {} '{}{}'", noun, name, was_cut ? "…" : ""),
      lacks_separator ? "Put a colon and a space after it." : suggest(name, known));
}

void fail_required(const Option& option, const Place& place) {
  place.fail("is required", option.env.empty()
                                ? fmt::format("Add it. {}", option.help)
                                : fmt::format("Add it, or set {}. {}", option.env, option.help));
}

}  // namespace skippr
