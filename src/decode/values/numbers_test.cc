#include "decode/values/numbers.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <random>
#include <regex>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace skippr {
namespace {

Node read_text(std::string_view text) {
  Node node;
  EXPECT_TRUE(read_number(text, node)) << text;
  return node;
}

std::string respelled(std::string_view text, char separator, bool padded = false) {
  std::string out;
  Node node;
  return respell_number(text, separator, padded, out) && read_number(out, node) ? out : "no";
}

TEST(Numbers, OnlyJsonsGrammarIsANumber) {
  for (const char* text : {"", "-", "+1", "01", "-01.5", "1.", ".5", "1e", "1e+", "1.e3", "1.5.2",
                           "0x10", "1 ", "nan", "inf", "-NaN", "1_000"}) {
    Node node;
    EXPECT_FALSE(read_number(text, node)) << text;
  }
}

TEST(Numbers, WholeNumbersTakeTheSmallestTypeThatHoldsThem) {
  EXPECT_EQ(read_text("-9223372036854775808").integer, INT64_MIN);
  EXPECT_EQ(read_text("9223372036854775807").integer, INT64_MAX);
  EXPECT_EQ(read_text("9223372036854775808").type, kBigInteger);
  EXPECT_EQ(read_text("18446744073709551617").type, kBigInteger);
  EXPECT_EQ(read_text(std::string(39, '9')).kind(), Kind::kString);
}

TEST(Numbers, ShortFractionsAgreeWithTheCLibrary) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 20'000; ++round) {
    std::string text = std::to_string(10 + (random() >> (1 + random() % 62)));
    text.insert(1 + random() % (text.size() - 1), ".");
    ASSERT_EQ(read_text(text).real, std::strtod(text.c_str(), nullptr)) << text;
  }
}

/// Short numbers have a reader of their own.
TEST(Numbers, EveryShortTextIsReadAsTheGrammarAndTheCLibrarySay) {
  const std::regex grammar(R"(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)");
  constexpr std::string_view kAlphabet = "0001234567899..--e/:\xb0";
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 40'000; ++round) {
    std::string text(1 + (random() % 10), ' ');
    for (char& c : text) c = kAlphabet[random() % kAlphabet.size()];
    Node node;
    const bool is_number = read_number(text, node);
    ASSERT_EQ(is_number, std::regex_match(text, grammar)) << text;
    if (!is_number) continue;
    const bool is_whole = text.find_first_of(".e") == std::string::npos;
    ASSERT_EQ(node.kind(), is_whole ? Kind::kLong : Kind::kDouble) << text;
    const auto expected = is_whole
                              ? std::stoll(text)
                              : std::bit_cast<std::int64_t>(std::strtod(text.c_str(), nullptr));
    ASSERT_EQ(is_whole ? node.integer : std::bit_cast<std::int64_t>(node.real), expected) << text;
  }
}

TEST(Numbers, BooleansAreTwoWordsInAnyCase) {
  EXPECT_EQ(read_boolean("tRUE").value().integer, 1);
  EXPECT_EQ(read_boolean("False").value().integer, 0);
  for (const char* text : {"", "t", "true ", "fals", "falsy", "\x14rue", "truetrue"}) {
    EXPECT_FALSE(read_boolean(text)) << text;
  }
}

TEST(Numbers, WhatAProgramPrintedIsNeverLossy) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 20'000; ++round) {
    const auto value = std::bit_cast<double>(random());
    const std::string text = fmt::to_string(value);
    if (!std::isfinite(value) || text.find_first_of(".e") == std::string::npos) continue;
    const Node node = read_text(text);
    ASSERT_TRUE(node.real == value && !node.lossy) << text;
  }
}

/// These have a quick test of their own.
TEST(Numbers, SixteenAndSeventeenDigitsAreLossyUnlessTheyPrintBack) {
  std::mt19937_64 random(4);  // NOLINT(bugprone-random-generator-seed): repeatable
  int lossless = 0;
  for (int round = 0; round < 200'000; ++round) {
    // Some are next to a power of two, where the gap between doubles changes.
    const std::uint64_t mantissa =
        (1ULL << 52U) + (round % 8 == 0 ? (random() % 9) - 4 : random() >> 12U);
    const double value =
        std::ldexp(static_cast<double>(mantissa), -static_cast<int>(3 + (random() % 80)));
    const int places = 15 + (round % 2) - static_cast<int>(std::floor(std::log10(value)));
    std::string text = fmt::format("{:.{}f}", value, std::max(places, 1));
    if (round % 3 == 0 || text.back() == '0') text.back() = static_cast<char>('1' + (random() % 9));
    const double nearest = std::strtod(text.c_str(), nullptr);
    std::array<char, 64> shortest{};
    std::to_chars(shortest.begin(), shortest.end(), nearest, std::chars_format::fixed);
    const Node node = read_text(text);
    ASSERT_EQ(node.real, nearest) << text;
    ASSERT_EQ(node.lossy, text != shortest.data()) << text;
    lossless += node.lossy ? 0 : 1;
  }
  EXPECT_GT(lossless, 50'000);
}

TEST(Numbers, DigitsThatADoubleDropsAreFlagged) {
  for (const char* text :
       {"9007199254740993.0", "0.1000000000000000001", "1e400", "1e-400", "1.23456789e-320"}) {
    EXPECT_TRUE(read_text(text).lossy) << text;
  }
  for (const char* text : {"0.500000000000000000000", "0e999", "1200000000000000000000.0"}) {
    EXPECT_FALSE(read_text(text).lossy) << text;
  }
}

TEST(Numbers, ScalingIsExactOrSaysThatItIsNot) {
  const auto scaled = [](std::string_view text, int precision, int scale) -> std::string {
    const auto result = read_scaled(text, precision, scale);
    return result ? fmt::format("{}{}", result->value, result->cut ? " cut" : "") : "no";
  };
  EXPECT_EQ(scaled("-12.5", 4, 2), "-1250");
  EXPECT_EQ(scaled("0.0125E+3", 4, 2), "1250");
  EXPECT_EQ(scaled("12.500", 3, 1), "125");
  EXPECT_EQ(scaled("12.51", 3, 1), "125 cut");
  EXPECT_EQ(scaled("5e-9", 3, 1), "0 cut");
  EXPECT_EQ(scaled("100", 3, 1), "no");
  EXPECT_EQ(scaled("0e2000000000", 3, 1), "0");
  EXPECT_EQ(scaled("1e2000000000", 38, 0), "no");
  EXPECT_EQ(scaled("NaN", 38, 0), "no");
}

TEST(Numbers, SeparatorsMustFormGroupsOfThree) {
  EXPECT_EQ(respelled("-1.234.567,5", ','), "-1234567.5");
  EXPECT_EQ(respelled("1'234.5", '.'), "1234.5");
  EXPECT_EQ(respelled(".5", 0), "0.5");
  EXPECT_EQ(respelled("+007", 0, /*padded=*/true), "7");
  for (const char* text : {"1,23", "1234,567", "0,123", "1,234 567", "1.234,5", "007", "+7"}) {
    EXPECT_EQ(respelled(text, '.'), "no") << text;
  }
}

}  // namespace
}  // namespace skippr
