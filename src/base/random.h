#pragma once

#include <cstdint>
#include <string>

namespace skippr {

/// 64 bits from the operating system's generator.
std::uint64_t random_bits();

/// A version 4 UUID in its usual 36-character form.
std::string random_uuid();

}  // namespace skippr
