#include "iceberg/bounds.h"

#include <array>

#include <gtest/gtest.h>

namespace skippr::iceberg {
namespace {

std::string repeat(std::string_view piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

std::optional<std::string> upper(const std::string& text) {
  return upper_bound_for(TypeId::kString, text);
}

TEST(Bounds, CutStringsByCodePoint) {
  EXPECT_EQ(lower_bound_for(TypeId::kString, repeat("é", 17)), repeat("é", 16));
  EXPECT_EQ(upper(repeat("é", 16)), repeat("é", 16));
  EXPECT_EQ(upper(repeat("é", 17)), repeat("é", 15) + "ê");
  EXPECT_EQ(upper(""), "");
}

TEST(Bounds, RaiseToTheNextValidCodePoint) {
  EXPECT_EQ(upper(repeat("\x7f", 17)), repeat("\x7f", 15) + "\u0080");
  EXPECT_EQ(upper(repeat("\ud7ff", 17)), repeat("\ud7ff", 15) + "\ue000");
  EXPECT_EQ(upper("a" + repeat("\U0010ffff", 16)), "b");
  EXPECT_EQ(upper(repeat("\U0010ffff", 17)), std::nullopt);
}

TEST(Bounds, AreLeftOutForInvalidText) {
  EXPECT_EQ(lower_bound_for(TypeId::kString, "a\xff"), std::nullopt);
  EXPECT_EQ(upper("a\xff"), std::nullopt);
}

TEST(Bounds, CutBinaryButNotFixed) {
  const std::string bytes = "\x7f" + repeat("\xff", 19);
  EXPECT_EQ(lower_bound_for(TypeId::kBinary, bytes), bytes.substr(0, 16));
  EXPECT_EQ(upper_bound_for(TypeId::kBinary, bytes), "\x80");
  EXPECT_EQ(upper_bound_for(TypeId::kBinary, bytes.substr(1)), std::nullopt);
  EXPECT_EQ(upper_bound_for(TypeId::kFixed, bytes), bytes);
}

TEST(Bounds, OrderDecimalsOfAnyLength) {
  using namespace std::string_view_literals;
  // -129, -128, -1, 0, 127, 128, 256
  const std::array ascending = {"\xff\x7f"sv, "\x80"sv,   "\xff"sv,  "\0"sv,
                                "\x7f"sv,     "\0\x80"sv, "\x01\0"sv};
  for (std::size_t a = 0; a < ascending.size(); ++a) {
    for (std::size_t b = 0; b < ascending.size(); ++b) {
      EXPECT_EQ(value_less(TypeId::kDecimal, ascending[a], ascending[b]), a < b) << a << " " << b;
    }
  }
}

}  // namespace
}  // namespace skippr::iceberg
