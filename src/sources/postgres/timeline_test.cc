#include "sources/postgres/timeline.h"

#include <string>

#include <gtest/gtest.h>

namespace skippr::postgres::source {
namespace {

/// `earlier` has the lines of a history file.
TimelineHistory on(int timeline, const std::string& earlier = "") {
  return TimelineHistory(earlier + std::to_string(timeline) + "\tFFFFFFFF/FFFFFFFF\n");
}

TEST(TimelineHistory, ForksOnlyBeforeWhatWasRead) {
  const TimelineHistory promoted = on(2, "1\t0/50\tno recovery target specified\n\n");
  EXPECT_EQ(promoted.fork_before(0x50, on(1)), std::nullopt);
  EXPECT_EQ(promoted.fork_before(0x51, on(1)), 0x50);
  EXPECT_EQ(promoted.fork_before(0x90, TimelineHistory(promoted.to_text())), std::nullopt);
}

TEST(TimelineHistory, TellsAFormerPrimaryFromItsSuccessor) {
  EXPECT_EQ(on(1).fork_before(0x90, on(2, "1\t0/50\n")), 0x50);
}

TEST(TimelineHistory, TellsApartCopiesThatWerePromotedSeparately) {
  EXPECT_EQ(on(2, "1\t0/60\n").fork_before(0x90, on(2, "1\t0/50\n")), 0x50);
  EXPECT_EQ(on(3, "1\t0/50\n").fork_before(0x90, on(2, "1\t0/50\n")), 0x50);
}

TEST(TimelineHistory, AgreesWithAnUnknownOne) {
  EXPECT_EQ(on(2, "1\t0/50\n").fork_before(0x90, TimelineHistory("")), std::nullopt);
}

}  // namespace
}  // namespace skippr::postgres::source
