#include "engine/session.h"

#include <tuple>

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "engine/registry.h"
#include "io/arrow_text.h"
#include "schema/column_edit.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"
#include "wal/wal.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// A pipeline `p` with two records for a local lake.
Config make_project(const testing::TempFolder& folder) {
  folder.write("in/a.json", "{\"n\":1}\n{\"n\":2}\n");
  const auto file = folder.write("skippr.yml", fmt::format(R"(
pipelines: {{p: {{data_source: s, data_sink: l}}}}
data_sources: {{s: {{File: {{path: in}}}}}}
data_sinks: {{l: {{SkipprLake: {{warehouse: "file://{}/lake", catalog_table: c}}}}}}
)",
                                                           folder.path().string()));
  return Config::load(file, connector_specs());
}

TEST(Session, TheNextWriterSettlesAnAlterationThatACrashCutShort) {
  for (const auto& [kind, reaches_sink, expected] :
       {std::tuple{Kind::kString, true, R"(["1","2"])"},
        std::tuple{Kind::kString, false, R"(["1","2"])"},
        std::tuple{Kind::kDate, false, "[1,2]"}}) {
    const testing::TempFolder folder;
    const Config config = make_project(folder);
    const Session session(config, "p");
    const auto values = [&] {
      return value_text(*session.query("SELECT list(n ORDER BY n) FROM p")->next()->column(0), 0);
    };
    session.sync_once();
    {
      const Pipeline pipeline(config, "p", {});
      Wal wal(pipeline.folder, {});
      const Alteration alteration = plan_alteration(
          "p", wal.state().tables.at("p").schema,
          {.action = ColumnEdit::Action::kRetype, .column = {"n"}, .type = Type{kind}});
      wal.intend(alteration);
      if (reaches_sink) pipeline.sink->alter({alteration, {wal.state(), wal.folder()}});
    }
    EXPECT_EQ(values(), reaches_sink ? expected : "[1,2]");
    session.sync_once().throw_if_failed();
    EXPECT_EQ(values(), expected);
    EXPECT_FALSE(Pipeline(config, "p", {}).folder.open_journal()->state().alteration);
  }
}

TEST(Session, AnAlterationThatMayYetArriveOutlastsAFailingSink) {
  const testing::TempFolder folder;
  const Config config = make_project(folder);
  const Session session(config, "p");
  session.sync_once();
  const WalFolder state = Pipeline(config, "p", {}).folder;
  {
    Wal wal(state, {});
    wal.intend(plan_alteration(
        "p", wal.state().tables.at("p").schema,
        {.action = ColumnEdit::Action::kRetype, .column = {"n"}, .type = Type{Kind::kString}}));
  }
  const fs::path data = fs::directory_iterator(folder.path() / "lake/default/p/data")->path();
  fs::rename(data, folder.path() / "away");
  EXPECT_THAT([&] { session.sync_once(); },
              testing::fails_with(ErrorKind::kRetryable, "an interrupted ALTER TABLE"));
  EXPECT_TRUE(state.open_journal()->state().alteration);

  fs::rename(folder.path() / "away", data);
  session.sync_once().throw_if_failed();
  EXPECT_EQ(session.schemas().at("p").root.children.at(0).type.kind, Kind::kString);
}

TEST(Session, AWriterThatLostItsLeaseCannotCommit) {
  const testing::TempFolder folder;
  const WalFolder state(folder.path());
  Wal stale(state, {});
  fs::remove(state.root() / "lease");
  Wal successor(state, {});

  EXPECT_THAT([&] { stale.append({.number = 1}); },
              testing::fails_with(ErrorKind::kConflict, "taken over"));
  successor.append({.number = 1});
  EXPECT_EQ(successor.state().last_commit, 1);
}

TEST(Session, AStoppedSyncCommitsNothingAndTheNextLoadsAll) {
  const testing::TempFolder folder;
  const Session session(make_project(folder), "p");
  std::stop_source stop;
  const RunHooks hooks{stop.get_token(), [&](const Progress&) { stop.request_stop(); }};
  EXPECT_THAT([&] { session.sync_once(hooks); }, testing::fails_with(ErrorKind::kInterrupted, ""));
  EXPECT_EQ(session.sync_once().counts.committed, 2);
}

}  // namespace
}  // namespace skippr
