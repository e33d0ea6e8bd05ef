#include "engine/ingest/chunk_parts.h"

#include <gmock/gmock.h>

#include "testing/pipeline.h"

namespace skippr {
namespace {

TEST(CutFront, TheRestOfAnArrayKnowsItsPlace) {
  Chunk chunk = testing::json_chunk(R"([{"n":1},{"n":2},{"n":3}])");
  chunk.content = JsonShape{.arrays = true};
  chunk.row_numbers = {10, 20, 30};
  const Chunk front = cut_front(chunk, 2, {}).value();

  EXPECT_EQ(front.text, R"([{"n":1},{"n":2})");
  EXPECT_THAT(front.row_numbers, ::testing::ElementsAre(10, 20));
  EXPECT_THAT(chunk.row_numbers, ::testing::ElementsAre(30));
  EXPECT_EQ(chunk.offset, std::ssize(front.text));
  EXPECT_TRUE(std::get<JsonShape>(chunk.content).in_array);
  EXPECT_FALSE(cut_front(chunk, 2, {}));
}

TEST(CutFront, ManyLinesNeedNotBeManyRecords) {
  Chunk chunk = testing::json_chunk("{\n \"a\": 1,\n \"b\": 2\n}\n");
  EXPECT_FALSE(cut_front(chunk, 1, {}));
}

TEST(CutFront, ACsvRowStaysWhole) {
  Chunk chunk = testing::json_chunk("1,\"a\nb\nc\"\n2,d\n3,e\n4,f\n5,g\n6,h\n");
  chunk.content = std::make_shared<const CsvShape>();
  const Chunk front = cut_front(chunk, 1, {}).value();
  EXPECT_THAT(std::string(front.text), ::testing::StartsWith("1,\"a\nb\nc\"\n"));
  EXPECT_EQ(chunk.first_line, 1 + count_lines(front.text, '\n'));
}

}  // namespace
}  // namespace skippr
