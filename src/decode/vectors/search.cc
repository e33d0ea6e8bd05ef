#include "decode/vectors/search.h"

#include <algorithm>

#include "decode/vectors/blocks.h"

namespace skippr {
namespace {

/// The first match from `from` on. `matches` is given a block, and may look a little beyond it.
/// Beyond the text it sees zeros, which must not match.
std::size_t find_first(std::string_view text, std::size_t from, Vectors vectors, auto matches) {
  constexpr std::size_t kReach = blocks::kSize + 3;
  return blocks::run_with(vectors, [=](auto cpu) {
    std::size_t at = from;
    for (; at + kReach <= text.size(); at += blocks::kSize) {
      if (const std::uint64_t found = matches(cpu, &text[at])) return at + std::countr_zero(found);
    }
    if (at >= text.size()) return std::string_view::npos;
    std::array<char, kReach> last{};
    text.copy(last.data(), kReach, at);
    const std::uint64_t found = matches(cpu, last.data());
    return found != 0 ? at + std::countr_zero(found) : std::string_view::npos;
  });
}

}  // namespace

std::size_t count_character(std::string_view text, char wanted, Vectors vectors) {
  return blocks::run_with(vectors, [=](auto cpu) {
    std::size_t count = 0;
    std::string_view rest = text;
    for (; rest.size() >= blocks::kSize; rest.remove_prefix(blocks::kSize)) {
      count += std::popcount(cpu.find(rest.begin(), wanted));
    }
    return count + std::ranges::count(rest, wanted);
  });
}

std::size_t find_between_digits(std::string_view text, char mark, std::size_t from,
                                Vectors vectors) {
  const std::size_t before =
      find_first(text, std::max(from, 1UZ) - 1, vectors, [=](auto cpu, const char* block) {
        return cpu.find_digits(block) & cpu.find(block + 1, mark) & cpu.find_digits(block + 2);
      });
  return before == std::string_view::npos ? before : before + 1;
}

std::size_t find_letters(std::string_view text, std::string_view letters, std::size_t from,
                         Vectors vectors) {
  const std::array small = {letters[0], letters[1], letters[2], letters[3]};
  return find_first(text, from, vectors, [=](auto cpu, const char* block) {
    const auto has = [&](std::size_t index) {
      return cpu.find(block + index, small[index]) |
             cpu.find(block + index, static_cast<char>(small[index] - 0x20));
    };
    return has(0) & has(1) & has(2) & has(3);
  });
}

}  // namespace skippr
