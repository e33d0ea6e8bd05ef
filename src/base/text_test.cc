#include "base/text.h"

#include <gtest/gtest.h>

#include "base/time.h"

namespace skippr {
namespace {

TEST(Text, SuggestsTheNearestNameOrListsThemAll) {
  const std::vector<std::string> names = {"data_source", "data_sink", "transform"};
  EXPECT_EQ(suggest("data_snik", names), "Did you mean 'data_sink'?");
  EXPECT_EQ(suggest("colour", names), "Choose from: data_source, data_sink, transform.");
}

TEST(Text, PrintableDisarmsTerminalEscapes) {
  EXPECT_EQ(printable("a\x1b[2J\nö\xff"), "a\\x1b[2J\\nö\\xff");
  EXPECT_EQ(printable("a\nb", true), "a\nb");
}

TEST(Text, OnlyInvalidUtf8IsEscaped) {
  EXPECT_EQ(escape_invalid_utf8("a\\ö"), "a\\ö");
  EXPECT_EQ(escape_invalid_utf8("a\\\xf6"), "a\\\\\\xf6");
}

TEST(Text, AbbreviatesByTerminalCells) {
  EXPECT_EQ(abbreviate("東京都港区", 6), "東京…");
  EXPECT_EQ(abbreviate("short", 5), "short");
}

TEST(Text, Quantities) {
  EXPECT_EQ(counted(1, "row"), "1 row");
  EXPECT_EQ(counted(1'500'000, "row"), "1,500,000 rows");
  EXPECT_EQ(human_bytes(999), "999 B");
  EXPECT_EQ(human_bytes(1'250'000'000), "1.2 GB");
}

TEST(Time, FormatsBothSidesOfTheEpoch) {
  EXPECT_EQ(format_timestamp(0), "1970-01-01T00:00:00");
  EXPECT_EQ(format_timestamp(-500'000), "1969-12-31T23:59:59.5");
  EXPECT_EQ(format_timestamp(1'000'000'001, 1'000'000'000), "1970-01-01T00:00:01.000000001");
  EXPECT_EQ(format_date(-719'162), "0001-01-01");
  EXPECT_EQ(format_date(2'932'896), "9999-12-31");
}

}  // namespace
}  // namespace skippr
