#include "decode/formats/json_layout.h"

#include <utility>

#include <gtest/gtest.h>

#include "decode/json_text.h"

namespace skippr {
namespace {

using PathAndTypes = std::pair<std::string, JsonTypes>;

PathAndTypes layout_guessed_for(std::string_view text) {
  JsonLayout layout;
  EXPECT_TRUE(visit_json(text, [&](const Node& node) { layout = guess_json_layout(node); }));
  return {layout.record_path, layout.types};
}

TEST(JsonLayout, FindsTheRecordsOfAnEnvelope) {
  using enum JsonTypes;
  EXPECT_EQ(layout_guessed_for(R"({"Records":[{"n":1}]})"), PathAndTypes("Records", kPlain));
  EXPECT_EQ(layout_guessed_for(R"({"count":1,"next":null,"results":[{"n":1}]})"),
            PathAndTypes("results", kPlain));
  EXPECT_EQ(layout_guessed_for(R"({"meta":{},"data":{"items":[{"_id":{"$oid":"a"}}]}})"),
            PathAndTypes("data.items", kMongodb));
  EXPECT_EQ(layout_guessed_for(R"({"Item":{"n":{"N":"1"}}})"), PathAndTypes("Item", kDynamodb));
  EXPECT_EQ(layout_guessed_for(R"({"Items":[{"n":{"N":"1"}}],"ScannedCount":1})"),
            PathAndTypes("Items", kDynamodb));
}

TEST(JsonLayout, TakesNoRecordForAnEnvelope) {
  for (const char* text :
       {R"({"id":1,"lines":[{"n":1}]})", R"({"a":[{"n":1}],"b":[{"n":2}]})", R"({"tags":["a"]})",
        R"({"Item":{"n":1}})", R"({"size":{"S":"x"},"n":1})"}) {
    EXPECT_EQ(layout_guessed_for(text), PathAndTypes()) << text;
  }
}

}  // namespace
}  // namespace skippr
