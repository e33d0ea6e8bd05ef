#pragma once

#include <cstddef>

namespace skippr {

/// XXH3_64bits_update() at twice the speed of the library's build. The processor must have AVX2.
void update_xxh3_with_avx2(void* state, const char* bytes, std::size_t size);

}  // namespace skippr
