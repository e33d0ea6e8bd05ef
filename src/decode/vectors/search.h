// Searches that go over all of a file's text.
#pragma once

#include <cstddef>
#include <string_view>

#include "decode/vectors/level.h"

namespace skippr {

std::size_t count_character(std::string_view text, char wanted, Vectors vectors = widest_vectors());

/// The first `mark` from `from` on with a digit on each side, or npos.
std::size_t find_between_digits(std::string_view text, char mark, std::size_t from,
                                Vectors vectors = widest_vectors());

/// The first place from `from` on that has these four small `letters` in any case, or npos.
std::size_t find_letters(std::string_view text, std::string_view letters, std::size_t from,
                         Vectors vectors = widest_vectors());

}  // namespace skippr
