#include "sinks/sql/names.h"

#include <array>
#include <set>
#include <vector>

#include <gmock/gmock.h>

#include "base/text.h"

namespace skippr::warehouse {
namespace {

using testing::MatchesRegex;

constexpr auto kReserved = std::to_array<std::string_view>({"order"});
constexpr NameRules kQuoted{.max_bytes = 63, .reserved = kReserved};
constexpr NameRules kPlain{.max_bytes = 255, .plain_capitals = true, .reserved = kReserved};

TEST(FittedName, KeepsWhatFits) {
  EXPECT_EQ(fitted_name("größe", kQuoted), "größe");
  EXPECT_EQ(fitted_name(std::string(63, 'a'), kQuoted), std::string(63, 'a'));
  EXPECT_EQ(fitted_name("_user_id2", kPlain), "_USER_ID2");
  EXPECT_EQ(fitted_name("order", kPlain), "ORDER_");
}

TEST(FittedName, CutsBetweenCharacters) {
  std::string name;
  for (int count = 0; count < 40; ++count) name += "é";
  const std::string fitted = fitted_name(name, kQuoted);
  EXPECT_EQ(fitted.size(), 62);
  EXPECT_EQ(escape_invalid_utf8(fitted), fitted);
}

TEST(FittedName, NeedsNoQuotes) {
  for (const char* name : {"2024", "größe", "名前", "_dl_My-Pipeline", "a\"b"}) {
    EXPECT_THAT(fitted_name(name, kPlain), MatchesRegex("[A-Z_][A-Z0-9_]*__[0-9A-F]{12}"));
  }
}

TEST(FittedName, NeverJoinsTwoNames) {
  const std::string stem(300, 'x');
  for (const NameRules& rules : {kQuoted, kPlain}) {
    std::set<std::string> names = {"order", "order_", "a", "A", "_position_", stem, stem + "y"};
    for (const std::string& name : std::set(names)) {
      names.insert(ascii_lower(fitted_name(name, rules)));
    }
    std::set<std::string> fitted = {own_name("position", rules)};
    for (const std::string& name : names) {
      EXPECT_TRUE(fitted.insert(fitted_name(name, rules)).second) << name;
    }
  }
}

}  // namespace
}  // namespace skippr::warehouse
