// A stop ends each wait with kInterrupted, and not with the error of a wait that ran out.

#include <gtest/gtest.h>

#include "engine/registry.h"
#include "engine/session.h"
#include "sinks/lake/retry.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"
#include "wal/locks.h"
#include "wal/wal.h"

namespace skippr {
namespace {

const auto kIsInterrupted = testing::fails_with(ErrorKind::kInterrupted, "");

TEST(Waits, ForARetry) {
  std::stop_source stop;
  int attempts = 0;
  const auto attempt = [&] {
    ++attempts;
    stop.request_stop();
    throw Error(ErrorKind::kConflict, "lost the race");
  };
  EXPECT_THAT([&] { retry_on_conflict({}, stop.get_token(), attempt); }, kIsInterrupted);
  EXPECT_EQ(attempts, 1);
}

TEST(Waits, ForTheLeaseAndForItsHolderToLetGo) {
  const testing::TempFolder folder;
  const auto file = folder.write(
      "skippr.yml", "{pipelines: {p: {data_source: s}}, data_sources: {s: {File: {path: in}}}}");
  const Session session(Config::load(file, connector_specs()), "p");
  const WalFolder state(folder.path() / ".skippr/default/p");
  const Wal holder(state, {});
  std::stop_source stop;
  stop.request_stop();

  EXPECT_THAT([&] { return Lease(state.root() / "lease", stop.get_token()); }, kIsInterrupted);
  EXPECT_THAT([&] { session.query("DISABLE PIPELINE p", stop.get_token()); }, kIsInterrupted);
  EXPECT_TRUE(state.is_disabled());
}

}  // namespace
}  // namespace skippr
