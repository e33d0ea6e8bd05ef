#include "engine/ingest/ordered_decoder.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "engine/ingest/chunk_parts.h"
#include "testing/pipeline.h"

namespace skippr {
namespace {

using ::testing::ElementsAre;

class OrderedDecoderTest : public ::testing::Test, public testing::TestPipeline {
 protected:
  /// Its turns add it to the committer, and note each part's first line.
  void queue(std::string records, std::int64_t first_line = 1) {
    Chunk chunk = testing::json_chunk(std::move(records));
    chunk.first_line = first_line;
    decoder.add({.stream = "t"}, std::move(chunk), [this](const OrderedDecoder::Turn& turn) {
      lines.push_back(turn.chunk.first_line);
      ends.push_back(turn.is_last);
      committer.add(turn.decode(), turn.file, turn.chunk);
    });
  }

  void drain() {
    while (!decoder.is_empty()) decoder.take_turn();
  }

  const Field* column(std::string_view name) const {
    return committer.schemas()->at("t")->root.child(name);
  }

  std::vector<std::int64_t> lines;
  std::vector<bool> ends;
  OrderedDecoder decoder{pipeline, pool, committer};
};

TEST_F(OrderedDecoderTest, TurnsComeInOrderAndOnlyWhenTaken) {
  queue(testing::repeated("{\"n\":1}\n", 20'000), 1);
  decoder.then([&] { lines.push_back(2); });
  queue(R"({"n":1})", 3);
  EXPECT_TRUE(lines.empty());
  drain();
  EXPECT_THAT(lines, ElementsAre(1, 2, 3));

  decoder.then([&] { lines.push_back(4); });
  EXPECT_EQ(lines.back(), 4);
}

TEST_F(OrderedDecoderTest, IsFullAtItsShareOfMemory) {
  pipeline.settings.memory_limit = 4000;
  const std::string records = testing::repeated("{\"n\":100}\n", 60);
  queue(records);
  EXPECT_FALSE(decoder.is_full());
  queue(records);
  EXPECT_TRUE(decoder.is_full());
  EXPECT_EQ(decoder.queued_bytes(), 1200U);
  decoder.take_turn();
  EXPECT_FALSE(decoder.is_full());
}

TEST_F(OrderedDecoderTest, APausedOneOnlyGrows) {
  pipeline.settings.memory_limit = 4;
  decoder.pause();
  decoder.then([&] { lines.push_back(0); });
  queue(R"({"n":1})");
  EXPECT_FALSE(decoder.is_full());
  EXPECT_TRUE(lines.empty());
  decoder.resume();
  EXPECT_TRUE(decoder.is_full());
  drain();
  EXPECT_THAT(lines, ElementsAre(0, 1));
}

TEST_F(OrderedDecoderTest, AGuessUnderAStaleSchemaIsMadeAgain) {
  queue(R"({"v":"text"})");
  queue(R"({"v":1})");
  drain();
  EXPECT_EQ(column("v")->type.kind, Kind::kString);
  EXPECT_EQ(committer.schemas()->at("t")->root.children.size(), 1U);
  EXPECT_EQ(committer.tentative_tally().counts.committed, 2);
}

TEST_F(OrderedDecoderTest, NoGuessBringsBackADiscardedColumn) {
  add("t", R"({"n":1})");
  committer.settle({});
  add("t", R"({"gone":1})");
  queue(R"({"n":2})");
  committer.discard();
  drain();
  EXPECT_EQ(column("gone"), nullptr);
}

TEST_F(OrderedDecoderTest, ManyShortBadLinesComeInParts) {
  const std::size_t most = max_part_records(1);
  queue(testing::repeated("x\n", most + 30'000));
  drain();
  EXPECT_THAT(lines, ElementsAre(1, most));  // The cut comes before a line end.
  EXPECT_THAT(ends, ElementsAre(false, true));
  EXPECT_EQ(committer.tentative_tally().counts.deadlettered, most + 30'000);
}

TEST_F(OrderedDecoderTest, AFewLastRecordsStayWithThePartBeforeThem) {
  queue(testing::repeated("x\n", max_part_records(1) + 10));
  drain();
  EXPECT_THAT(ends, ElementsAre(true));
}

TEST_F(OrderedDecoderTest, ShortRecordsOfAWideTableComeInParts) {
  std::string wide = R"({"n":0)";
  for (int index = 1; index < 1000; ++index) wide += fmt::format(R"(,"c{}":0)", index);
  add("t", wide + '}');
  queue(testing::repeated("{\"n\":1}\n", 3000));
  drain();
  EXPECT_THAT(lines, ElementsAre(1, max_part_records(1000)));
  EXPECT_EQ(committer.tentative_tally().counts.committed, 3001);
}

}  // namespace
}  // namespace skippr
