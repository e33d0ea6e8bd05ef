#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "config/option.h"
#include "config/place.h"
#include "config/value.h"

namespace skippr {

/// How far a value has come.
enum class ValueStage : std::uint8_t {
  kWritten,   ///< References pass unread, and a secret must be one.
  kExpanded,  ///< All is literal, and any part of it, keys too, may be confidential.
};

/// `value` in the usual form of the option's type, or an Error at `place`. No error shows a value.
ConfigValue conform(const Option& option, const ConfigValue& value, const Place& place,
                    ValueStage stage);

/// The same for a block, which may be null. Null members are dropped; none is required yet.
ConfigValue conform_block(std::span<const Option> options, const ConfigValue& block,
                          const Place& place, ValueStage stage = ValueStage::kWritten);

/// Throws unless `value` is a map or null.
void require_map(const ConfigValue& value, const Place& place);

/// Throws for a `member` of the map at `place` whose key is not a `known` one. `noun` is "key" or
/// "plugin".
[[noreturn]] void fail_unknown(std::string_view noun, const ConfigValue& member,
                               std::span<const std::string> known, const Place& place);

/// Throws for a required option without a value.
[[noreturn]] void fail_required(const Option& option, const Place& place);

}  // namespace skippr
