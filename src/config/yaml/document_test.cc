#include "config/yaml/document.h"

#include <fmt/format.h>

#include "config/test_support.h"

namespace skippr::yaml {
namespace {

using ::testing::ElementsAre;
using testing::refuses;
using testing::refuses_without;

ConfigValue parse(const std::string& text) { return Document(text, {.file = "f"}).value(); }

TEST(Document, AnEmptyOneIsNull) {
  for (const char* text : {"", "\n\n", "# only a comment", "---\n", "~"}) {
    EXPECT_TRUE(parse(text).is_null()) << text;
  }
}

TEST(Document, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  const ConfigValue merged =
      parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]")["c"];
  EXPECT_EQ(merged, parse("{x: 3, y: 1, z: 2}"));
  EXPECT_EQ(merged["z"].line, 2);
  EXPECT_THAT(parse("'<<': 1").keys(), ElementsAre("<<"));
}

TEST(Document, ReadsJson) {
  const ConfigValue value =
      parse("{\n\t\"a\":\"\\ud83d\\ude00 \\u00e9\\/\",\"b\":\"\\\\ud83d\",\n\t\"c\":[1,null]\n}");
  EXPECT_EQ(value["a"].text, "😀 é/");
  EXPECT_EQ(value["b"].text, "\\ud83d");
  EXPECT_EQ(value["c"].line, 3);
}

TEST(Document, TabsAreFineWhereTheyDoNotIndent) {
  EXPECT_EQ(parse("a:\t1\t# c\nb: |\n  x\n  \ty\n")["b"].text, "x\n\ty\n");
}

TEST(Document, NamesTheLineOfAFault) {
  const Named<std::string> faults = {
      {"a: 1\nb:\na: 2", "f:3: duplicate key 'a'\nhint: It is already on line 1"},
      {"a:\n\tb: 1", "f:2: this line is indented with a tab"},
      {"a:\n  b: 1\n\tc: 1", "f:3: this line is indented with a tab"},
      {"a:\n  b: 'x'\n  \tc: 1", "f:3: this line is indented with a tab"},
      {"a: 1\nb: \"open\nc: 2\n", "f:2: this quote is never closed"},
      {"a: 1\n---\nb: 2", "f:2: invalid YAML: more follows"},
      {"{a: 1}\n, b: 2", "f:2: invalid YAML"},
      {"a: {b: ${C}}", "put a reference in quotes"},
      {"delimiter: |\nb: 1", "f:1: a bare | or >"},
      {"delimiter: ,\nb: 1", "f:1: invalid YAML"},
      {"a: 1\nb: \xe9", "f:2: invalid UTF-8"},
      {"a: 1\rb: 2", "f:1: control character \\x0d"},
      {"[a]: 1", "a key must be text"},
      {"<<: 1", "only maps can be merged"},
      {"a: &a [*a]", "inside its own anchor"}};
  for (const auto& [text, message] : faults) {
    EXPECT_THAT([&] { parse(text); }, refuses(message)) << text;
  }
}

TEST(Document, AFaultQuotesNoValue) {
  for (const std::string value :
       {"*hunter2", "!hunter2", "!hunter2 x", "@hunter2", "'hunter2", "hunter2: x"}) {
    EXPECT_THAT([&] { parse("password: " + value); }, refuses_without("f:1: ", "hunter2")) << value;
  }
}

TEST(Document, RefusesAliasBombsAndDeepNesting) {
  std::string bomb = "a0: &a0 x\n";
  std::string chain = bomb;
  for (int i = 1; i < 100; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_THAT([&] { parse(bomb); }, refuses("too large"));
  EXPECT_THAT([&] { parse(chain); }, refuses("levels deep"));
  EXPECT_THAT([] { parse(std::string(100'000, '[') + std::string(100'000, ']')); },
              refuses("levels deep"));
}

}  // namespace
}  // namespace skippr::yaml
