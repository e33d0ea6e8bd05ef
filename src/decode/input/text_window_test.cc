#include "decode/input/text_window.h"

#include <algorithm>
#include <random>
#include <string>

#include <gtest/gtest.h>

namespace skippr {
namespace {

TEST(TextWindow, AccountsForJustWhatIsConsumed) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string text(6 << 20, 'x');
  for (std::size_t at = 0; at < text.size(); at += random() % 4000) text[at] = '\n';
  for (int round = 0; round < 4; ++round) {
    TextWindow window(stream_bytes(text), {});
    window.fill_head();
    std::int64_t lines = 0;
    for (std::size_t done = 0; done < text.size();) {
      const std::size_t size = 1 + (random() % (1 << 20));
      const std::string_view next = window.fill(size, random() % 100);
      ASSERT_TRUE(next == std::string_view(text).substr(done, size));
      const std::size_t rest = random() % 2 == 0 ? random() % 100 : random() % size;
      const std::string_view taken = next.substr(0, size - std::min(size, rest));
      window.consume(taken.size());
      done += taken.size();
      lines += std::ranges::count(taken, '\n');
      ASSERT_EQ(window.offset(), static_cast<std::int64_t>(done));
      ASSERT_EQ(window.lines(), lines);
      ASSERT_EQ(window.checksum().digest(), Checksum::of(std::string_view(text).substr(0, done)));
    }
  }
}

}  // namespace
}  // namespace skippr
