#include "engine/deliver/deliverer.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "testing/pipeline.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using ::testing::ElementsAre;

class NotingSink final : public Sink {
 public:
  void deliver(const Delivery& delivery) override {
    on_delivery(delivery.name);
    taken.push_back(fmt::format("{} {}..{}", delivery.name, delivery.after, delivery.through));
  }

  /// It may throw for the table.
  std::function<void(const std::string&)> on_delivery = [](const std::string&) {};
  std::vector<std::string> taken;
};

class DelivererTest : public ::testing::Test, public testing::TestPipeline {
 protected:
  void commit_to(std::initializer_list<const char*> tables) {
    for (const char* table : tables) add(table, R"({"n":1})");
    commit();
  }

  void break_table(const std::string& broken) {
    sink.on_delivery = [broken](const std::string& table) {
      if (table == broken) throw Error(ErrorKind::kRetryable, "the sink is down");
    };
  }

  std::size_t segments(const std::string& table) const {
    return wal.state().tables.at(table).segments.size();
  }

  static NotingSink& install(std::unique_ptr<Sink>& place) {
    place = std::make_unique<NotingSink>();
    return static_cast<NotingSink&>(*place);
  }

  NotingSink& sink = install(pipeline.sink);
  Deliverer deliverer{pipeline, pipeline.rules, wal, pool, {}};
  SyncReport report;
};

TEST_F(DelivererTest, DeliversEachCommitOnceAndReclaimsIt) {
  commit_to({"t"});
  commit_to({"t"});
  EXPECT_TRUE(sink.taken.empty());
  EXPECT_GT(deliverer.backlog_bytes(), 0);
  deliverer.deliver();
  deliverer.deliver();
  commit_to({"t"});
  deliverer.finish(report);

  EXPECT_THAT(sink.taken, ElementsAre("t 0..2", "t 2..3"));
  EXPECT_EQ(report.delivered, 3);
  EXPECT_EQ(segments("t"), 0U);
  EXPECT_EQ(deliverer.backlog_bytes(), 0);
}

TEST_F(DelivererTest, AFailingTableKeepsItsRowsAndHoldsUpNoOther) {
  break_table("b");
  commit_to({"a", "b", "c"});
  deliverer.finish(report);

  EXPECT_THAT(sink.taken, ElementsAre("a 0..1", "c 0..1"));
  EXPECT_EQ(segments("b"), 1U);
  EXPECT_EQ(segments("c"), 0U);
  EXPECT_EQ(report.pending, 1);
  ASSERT_EQ(report.failures.size(), 1U);
  EXPECT_THAT(report.failures[0].message(), ::testing::HasSubstr("1 row of b, kept in the WAL"));
}

TEST_F(DelivererTest, AFailedTableIsLeftAloneUntilTheLastTry) {
  break_table("t");
  commit_to({"t"});
  deliverer.deliver();
  break_table("none");
  commit_to({"t"});
  deliverer.deliver();
  EXPECT_TRUE(sink.taken.empty());

  deliverer.finish(report);
  EXPECT_THAT(sink.taken, ElementsAre("t 0..2"));
  EXPECT_TRUE(report.failures.empty());
}

TEST_F(DelivererTest, ARefusedTableIsTriedAgainOnceAnotherHasArrived) {
  sink.on_delivery = [&](const std::string& table) {
    if (table == "child" && sink.taken.empty()) throw Error(ErrorKind::kSource, "no such parent");
  };
  commit_to({"child", "parent"});
  deliverer.deliver();
  EXPECT_THAT(sink.taken, ElementsAre("parent 0..1", "child 0..1"));
  EXPECT_TRUE(deliverer.failures().empty());
}

TEST_F(DelivererTest, AnInterruptionIsNoFailureOfATable) {
  sink.on_delivery = [](const std::string&) { throw Error(ErrorKind::kInterrupted, "stopped"); };
  commit_to({"t"});
  EXPECT_THROW(deliverer.deliver(), Error);
  EXPECT_TRUE(deliverer.failures().empty());
  EXPECT_EQ(segments("t"), 1U);
}

TEST_F(DelivererTest, DeliveredDeadlettersStayForAReplay) {
  const NotingSink& dead = install(pipeline.deadletter_sink);
  pipeline.settings.keeps_deadletters = true;
  add("t", "{\"n\":1}\nx\n");
  commit();
  deliverer.deliver();

  EXPECT_THAT(dead.taken, ElementsAre(deadletter_table("p") + " 0..1"));
  EXPECT_EQ(segments(deadletter_table("p")), 1U);
  EXPECT_EQ(segments("t"), 0U);
}

TEST_F(DelivererTest, WithNoSinkTheWalIsTheDataset) {
  pipeline.sink.reset();
  commit_to({"t"});
  deliverer.finish(report);
  EXPECT_EQ(segments("t"), 1U);
  EXPECT_EQ(report.pending, 0);
}

}  // namespace
}  // namespace skippr
