#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

namespace skippr::simulation {

/// The source of every choice, so that a seed repeats them all.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::size_t below(std::size_t count) { return bits() % count; }
  bool chance(int percent) { return static_cast<int>(below(100)) < percent; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace skippr::simulation
