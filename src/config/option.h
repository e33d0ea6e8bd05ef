#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skippr {

/// What an option holds, and which getter of Options returns it.
enum class OptionType : std::uint8_t {
  kText,       ///< `text`, or `secret`. Kept as spelt: never trimmed, never read as a number.
  kInteger,    ///< `integer`
  kBoolean,    ///< `boolean`
  kByteSize,   ///< `bytes`. Written as 1000000, 1MB (powers of 1,000) or 1MiB (of 1,024).
  kPath,       ///< `path`
  kList,       ///< `list`. Written as a list, or as one string with commas between the items.
  kExactList,  ///< `list`, where commas are data: a lone string is one item.
  kTextMap,    ///< `text_map`
  kScalarMap,  ///< `scalar_map`, whose values keep the type they were written in.
  kObject,     ///< `object`, with the keys in `members`.
  kObjectMap,  ///< `object_map`: names of the user's choice, each with the keys in `members`.
};

/// The one declaration of a config key. Validation, flags, classes and docs derive from it.
///
///     {.name = "port", .type = OptionType::kInteger, .help = "The server's TCP port.",
///      .default_value = "5432", .env = "POSTGRES_PORT", .min = 1, .max = 65535}
struct Option {
  std::string name;
  OptionType type = OptionType::kText;
  std::string help;
  std::optional<std::string> default_value;  ///< As a user would write it: "true", "64MiB".
  bool required = false;                     ///< It may still come from `env`.
  bool secret = false;                       ///< Text that a config holds only as `${NAME}`.
  std::string env;                           ///< The variable that is read when the key is absent.
  std::vector<std::string> choices;          ///< Matched in any case, returned as declared.
  std::optional<std::int64_t> min;           ///< Inclusive; for integers and byte sizes.
  std::optional<std::int64_t> max;
  std::vector<Option> members;
};

/// The option called `name`, or null.
const Option* find_option(std::span<const Option> options, std::string_view name);

}  // namespace skippr
