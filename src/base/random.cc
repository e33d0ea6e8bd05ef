#include "base/random.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"

namespace skippr {

std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) throw_system_error("read", "random bytes");
  return bits;
}

std::string random_uuid() {
  const std::uint64_t high = random_bits();
  const std::uint64_t low = random_bits();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                     high & 0xfff, ((low >> 48) & 0x3fff) | 0x8000, low & 0xffff'ffff'ffff);
}

}  // namespace skippr
