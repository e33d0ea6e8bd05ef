#pragma once

#include <cstdint>

/// The build is for any x86-64. A function with one of these attributes may use more, and may be
/// called only where widest_vectors() allows it.
#define SKIPPR_AVX2 gnu::target("avx2,bmi,bmi2,pclmul,popcnt")
#define SKIPPR_AVX512 gnu::target("avx2,bmi,bmi2,pclmul,popcnt,avx512f,avx512bw,avx512vbmi2")

namespace skippr {

enum class Vectors : std::uint8_t { kSse2, kAvx2, kAvx512 };

/// The widest that this processor has.
inline Vectors widest_vectors() {
  const bool has_256 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                       __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
  if (!has_256) return Vectors::kSse2;
  const bool has_512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2");
  return has_512 ? Vectors::kAvx512 : Vectors::kAvx2;
}

}  // namespace skippr
