#include "decode/formats/json_framer.h"

#include <string>

#include <gtest/gtest.h>

namespace skippr {
namespace {

TEST(JsonFramer, FindsTheEndOfARecordWhereverItsBlocksFall) {
  for (const std::string value :
       {R"("\"}")", R"("\\")", R"("\\\"]{")", R"([{"}": "["}, []])", "[\r\n \n {},\n  {}\n ]"}) {
    for (std::size_t padding = 0; padding < 140; ++padding) {
      const std::string record = R"({")" + std::string(padding, 'k') + R"(": )" + value + "}";
      const std::string text = record + R"({"next": 1})";
      JsonFramer framer(text, {}, /*max_nesting=*/10, /*complete=*/true);
      ASSERT_TRUE(framer.seek());
      EXPECT_EQ(framer.take(), record);
      EXPECT_FALSE(framer.was_broken()) << record;
    }
  }
}

TEST(JsonFramer, EndsABrokenRecordWithItsLineWhereverItsBlocksFall) {
  for (const std::string rest : {R"("open)", R"("escape\)", R"("\"})", "1"}) {
    for (std::size_t padding = 0; padding < 140; ++padding) {
      const std::string record = R"({")" + std::string(padding, 'k') + R"(": )" + rest;
      const std::string text = record + "\n{\"next\": 1}}\n";
      JsonFramer framer(text, {}, /*max_nesting=*/10, /*complete=*/true);
      ASSERT_TRUE(framer.seek());
      EXPECT_EQ(framer.take(), record);
      EXPECT_TRUE(framer.was_broken()) << record;
    }
  }
}

}  // namespace
}  // namespace skippr
