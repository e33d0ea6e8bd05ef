#include "iceberg/expiry.h"

#include <gtest/gtest.h>

#include "testing/errors.h"

namespace skippr::iceberg {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr std::int64_t kDayMs = 86'400'000;

/// Main has the snapshots 1 to 6, each made at the time of its id.
class Retention : public ::testing::Test {
 protected:
  Retention() {
    for (std::int64_t id = 1; id <= 6; ++id) {
      metadata.add_snapshot({.id = id, .parent_id = id - 1, .timestamp_ms = id});
    }
  }

  std::set<std::int64_t> expired(std::int64_t now_ms = 10) const {
    return plan_expiry(metadata, 2, now_ms).snapshots;
  }

  TableMetadata metadata;
};

TEST_F(Retention, BoundsTheCountAndTheAgeButKeepsTheCurrentSnapshot) {
  EXPECT_THAT(expired(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(expired(6 * kDayMs), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(plan_expiry(metadata, 0, 10).snapshots, ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(Retention, TheTablesOwnPolicyWins) {
  metadata.properties = {{"history.expire.min-snapshots-to-keep", "4"}};
  EXPECT_THAT(expired(6 * kDayMs), ElementsAre(1, 2));
  metadata.properties = {{"history.expire.max-snapshot-age-ms", "8"}};
  EXPECT_THAT(expired(), ElementsAre(1));
  metadata.refs["main"].other_keys = R"({"max-snapshot-age-ms":9})";
  EXPECT_THAT(expired(), IsEmpty());
  metadata.properties = {{"history.expire.max-snapshot-age-ms", "7 days"}};
  EXPECT_THAT([&] { expired(); }, testing::fails_with(ErrorKind::kConfig, "is '7 days'"));
}

TEST_F(Retention, TagsBranchesAndStagedSnapshotsStayForTheirTime) {
  metadata.snapshots.push_back({.id = 7, .parent_id = 2, .timestamp_ms = 7});
  metadata.snapshots.push_back({.id = 8, .parent_id = 6, .timestamp_ms = 8});
  metadata.refs["branch"] = {7, "branch", R"({"min-snapshots-to-keep":2})"};
  metadata.refs["tag"] = {4, "tag", R"({"max-ref-age-ms":100})"};
  EXPECT_THAT(expired(), ElementsAre(3));

  expire(metadata, plan_expiry(metadata, 2, 6 * kDayMs));
  std::vector<std::int64_t> left;
  left.reserve(metadata.snapshots.size());
  for (const Snapshot& snapshot : metadata.snapshots) left.push_back(snapshot.id);
  EXPECT_THAT(left, ElementsAre(2, 6, 7));
  EXPECT_FALSE(metadata.refs.contains("tag"));
  ASSERT_EQ(metadata.snapshot_log.size(), 1);
  EXPECT_EQ(metadata.snapshot_log[0].snapshot_id, 6);
}

TEST_F(Retention, ASchemaStaysWhileItIsUsedOrTheNewest) {
  for (int id = 0; id < 5; ++id) metadata.schemas.push_back({.id = id});
  metadata.current_schema_id = 3;
  metadata.snapshots[0].schema_id = 1;
  EXPECT_THAT(unused_schemas(metadata), ElementsAre(0, 2));
}

}  // namespace
}  // namespace skippr::iceberg
