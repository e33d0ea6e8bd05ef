#include "engine/ingest/committer.h"

#include <gtest/gtest.h>

#include "testing/pipeline.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

class CommitterTest : public ::testing::Test, public testing::TestPipeline {
 protected:
  /// From here on, any rows outgrow their share of memory.
  void exhaust_memory() { pipeline.settings.memory_limit = 16; }
};

TEST_F(CommitterTest, CommitsSettledRowsWithTheirPositionAndLeavesTentativeOnes) {
  add("t", R"({"n":1}{"n":2})");
  committer.settle({.positions = {{"file", {.cursor = "2"}}}});
  add("t", R"({"n":3})");
  EXPECT_EQ(rows("t"), 0);
  EXPECT_TRUE(wal.positions().empty());

  committer.commit();
  EXPECT_EQ(rows("t"), 2);
  EXPECT_EQ(wal.positions().at("file").cursor, "2");
  commit();
  EXPECT_EQ(rows("t"), 3);
}

TEST_F(CommitterTest, MakesNoCommitOfNothing) {
  commit();
  EXPECT_EQ(wal.state().last_commit, 0);
  EXPECT_TRUE(tallies.empty());
}

TEST_F(CommitterTest, CommitsByItselfAfterEnoughSourceData) {
  pipeline.settings.commit_bytes = 10;
  add("t", R"({"n":1})");
  committer.settle({});
  EXPECT_EQ(rows("t"), 0);
  add("t", R"({"n":2})");
  committer.settle({});
  EXPECT_EQ(rows("t"), 2);
  EXPECT_FALSE(committer.has_open_group());
}

TEST_F(CommitterTest, ADiscardTakesBackRowsColumnsAndTables) {
  add("t", R"({"n":1})");
  committer.settle({});
  add("t", R"({"n":2,"extra":true})");
  add("u", R"({"n":3})");
  committer.discard();
  commit();

  EXPECT_EQ(committer.discards(), 1);
  EXPECT_EQ(rows("t"), 1);
  EXPECT_EQ(wal.state().tables.at("t").schema.root.child("extra"), nullptr);
  EXPECT_FALSE(wal.state().tables.contains("u"));
}

TEST_F(CommitterTest, TentativeRowsThatOutgrowMemoryGetAGroupThatCanBeDropped) {
  add("t", R"({"n":1})");
  committer.settle({});
  exhaust_memory();
  add("t", R"({"n":2})");
  EXPECT_EQ(rows("t"), 1);
  EXPECT_FALSE(committer.has_open_group()) << "that commit could not be delivered";

  add("t", R"({"n":3})");
  EXPECT_TRUE(committer.has_open_group());
  EXPECT_TRUE(committer.rows_in_memory("t").empty());
  committer.commit();
  EXPECT_EQ(rows("t"), 1);

  committer.discard();
  add("t", R"({"n":4})");
  commit();
  EXPECT_EQ(rows("t"), 2);
}

TEST_F(CommitterTest, AnAtomicOneMakesOneCommitWhateverItsSize) {
  pipeline.settings.commit_bytes = 1;
  exhaust_memory();
  committer.make_atomic();
  for (const char* table : {"t", "u", "t"}) {
    add(table, R"({"n":1})");
    committer.settle({});
  }
  EXPECT_EQ(wal.state().last_commit, 0);

  committer.commit();
  EXPECT_EQ(wal.state().last_commit, 1);
  EXPECT_EQ(rows("t"), 2);
  EXPECT_EQ(rows("u"), 1);
}

TEST_F(CommitterTest, DeadlettersCommitWithTheRowsAndCountTowardsMemory) {
  pipeline.settings.keeps_deadletters = true;
  add("t", "{\"n\":1}\n");
  exhaust_memory();
  add("t", "x\ny\n");
  EXPECT_TRUE(committer.rows_in_memory(deadletter_table("p")).empty());
  commit();

  ASSERT_EQ(tallies.size(), 1U);
  EXPECT_EQ(tallies[0].counts.read, 3);
  EXPECT_EQ(tallies[0].counts.deadlettered, 2);
  EXPECT_EQ(rows(deadletter_table("p")), 2);
}

TEST_F(CommitterTest, PublishedColumnsGetASegmentWithNoRows) {
  add("t", R"({"n":1})");
  commit();
  committer.publish_columns("t");
  commit();
  ASSERT_EQ(wal.state().tables.at("t").segments.size(), 2U);
  EXPECT_EQ(wal.state().tables.at("t").segments.back().rows, 0);
}

}  // namespace
}  // namespace skippr
