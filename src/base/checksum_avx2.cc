// This file alone is compiled for AVX2. It must use no inline code that other files share.
#include "base/checksum_avx2.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace skippr {

void update_xxh3_with_avx2(void* state, const char* bytes, std::size_t size) {
  XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
}

}  // namespace skippr
