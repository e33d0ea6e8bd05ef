#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "config/value.h"

namespace skippr::yaml {

/// Where text is to stand, which decides what needs quotes.
enum class Context : std::uint8_t { kBlock, kFlow, kJson };

/// `value` on one line, spelt so that any YAML reader gives it the same type.
std::string render_inline(const ConfigValue& value, Context context);

/// `key: value` on one line.
std::string render_pair(const ConfigValue& member, Context context);

/// A map's members or a list's items on lines of their own, `indent` spaces in. Each line starts
/// with its line break. Nested maps go `step` further in, and nested lists stay on one line.
std::string render_block(const ConfigValue& value, std::size_t indent, std::size_t step);

/// A line break and `indent` spaces.
std::string new_line(std::size_t indent);

}  // namespace skippr::yaml
