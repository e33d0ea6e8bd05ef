#include "base/checksum.h"

#include <new>

#include <xxhash.h>

#include "base/checksum_avx2.h"

namespace skippr {

Checksum::Checksum() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

Checksum::Checksum(const Checksum& other) : Checksum() {
  XXH3_copyState(state_.get(), other.state_.get());
}

void Checksum::update(std::string_view bytes) {
  if (__builtin_cpu_supports("avx2")) {
    update_xxh3_with_avx2(state_.get(), bytes.data(), bytes.size());
  } else {
    XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
  }
}

std::uint64_t Checksum::digest() const { return XXH3_64bits_digest(state_.get()); }

std::uint64_t Checksum::of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

void Checksum::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

}  // namespace skippr
