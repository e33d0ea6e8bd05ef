// The first line is the name of a file, and the rest is its content, which may be compressed.

#include "io/compression.h"

#include "support/fuzz.h"

namespace skippr::fuzz {

void check_input(std::string_view input) {
  const std::string name = take_line(input);
  const auto read_in_steps = [&](std::size_t step) {
    return unless_refused([&] {
      constexpr std::size_t kEnough = 100'000;
      const auto stream = stream_prefix(open_decompressed(stream_bytes(input), name), kEnough);
      std::string content;
      std::string piece(step, '\0');
      while (const std::size_t count = stream->read(piece.data(), step))
        content.append(piece, 0, count);
      return content;
    });
  };
  const auto whole = read_in_steps(1 << 16);
  const auto piecemeal = read_in_steps(7);
  if (whole && piecemeal) require_same(*piecemeal, *whole, "the size of reads does not matter");
}

}  // namespace skippr::fuzz
