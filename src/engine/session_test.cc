#include "engine/session.h"

#include <atomic>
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

/// Fails its Nth call, before or after the call has had its effect.
class FailingDisk final : public Disk {
 public:
  FailingDisk(int calls_before_failure, bool after_effect)
      : remaining_(calls_before_failure), after_effect_(after_effect) {}

  bool has_failed() const { return remaining_ < 0; }

  std::unique_ptr<FileWriter> create(const fs::path& file) override {
    auto writer = std::make_unique<Writer>(*this);
    call([&] { writer->real = local_disk().create(file); });
    return writer;
  }
  void create_folders(const fs::path& folder) override {
    call([&] { local_disk().create_folders(folder); });
  }
  void sync_folder(const fs::path& folder) override {
    call([&] { local_disk().sync_folder(folder); });
  }
  void rename(const fs::path& from, const fs::path& to) override {
    call([&] { local_disk().rename(from, to); });
  }
  bool link(const fs::path& from, const fs::path& to) override {
    bool linked = false;
    call([&] { linked = local_disk().link(from, to); });
    return linked;
  }
  void remove(const fs::path& file) override {
    call([&] { local_disk().remove(file); });
  }

 private:
  struct Writer final : FileWriter {
    explicit Writer(FailingDisk& owner) : disk(owner) {}
    void append(std::string_view bytes) override {
      disk.call([&] { real->append(bytes); });
    }
    void finish() override {
      disk.call([&] { real->finish(); });
    }

    FailingDisk& disk;
    std::unique_ptr<FileWriter> real;
  };

  template <typename Effect>
  void call(Effect effect) {
    const bool fails = remaining_-- == 0;
    if (!fails || after_effect_) effect();
    if (fails) throw Error(ErrorKind::kRetryable, "injected fault");
  }

  std::atomic<int> remaining_;
  bool after_effect_;
};

/// A pipeline `p` with two records for a local lake.
Config make_project(const testing::TempFolder& folder, bool has_lake = true) {
  folder.write("in/a.json", "{\"n\":1}\n{\"n\":2}\n");
  const auto file = folder.write(
      "skippr.yml", fmt::format(R"(
pipelines: {{p: {{data_source: s{}}}}}
data_sources: {{s: {{File: {{path: in}}}}}}
data_sinks: {{l: {{SkipprLake: {{warehouse: "file://{}/lake", catalog_table: c}}}}}}
)",
                                has_lake ? ", data_sink: l" : "", folder.path().string()));
  return Config::load(file, connector_specs());
}

TEST(Session, NoFailedWriteLosesOrDoublesARow) {
  bool reached_the_end = false;
  int calls = 0;
  for (; !reached_the_end; ++calls) {
    const testing::TempFolder folder;
    const Config config = make_project(folder);
    FailingDisk disk(calls / 2, /*after_effect=*/calls % 2 == 1);
    const auto sync_despite_faults = [&] {
      try {
        Session(config, "p", {.disk = &disk}).sync_once().throw_if_failed();
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr("injected fault"));
      }
    };
    sync_despite_faults();
    folder.write("in/b.json", "{\"n\":0.5}\n");
    sync_despite_faults();
    reached_the_end = !disk.has_failed();

    const Session session(config, "p");
    const SyncReport report = session.sync_once();
    ASSERT_TRUE(report.failures.empty() && report.pending == 0) << "call " << calls / 2;
    const auto rows = session.query("SELECT list(n ORDER BY n) FROM p")->next();
    ASSERT_EQ(value_text(*rows->column(0), 0), "[0.5,1.0,2.0]") << "call " << calls / 2;
    ASSERT_TRUE(fs::is_empty(folder.path() / ".skippr/default/p/segments"));
  }
  EXPECT_GT(calls, 60);
}

/// Returns whether the disk got as far as its fault.
bool alter_despite_a_fault(bool has_lake, int call, bool after_effect) {
  const testing::TempFolder folder;
  const Config config = make_project(folder, has_lake);
  const Session session(config, "p");
  const auto values = [&] {
    return value_text(*session.query("SELECT list(n ORDER BY n) FROM p")->next()->column(0), 0);
  };
  session.sync_once();
  FailingDisk disk(call, after_effect);
  try {
    Session(config, "p", {.disk = &disk}).query("ALTER TABLE p ALTER n TYPE VARCHAR");
    EXPECT_EQ(values(), R"(["1","2"])");
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::HasSubstr("injected fault"));
  }
  const bool is_altered = values() == R"(["1","2"])";
  folder.write("in/b.json", "{\"n\":3}\n");
  session.sync_once().throw_if_failed();
  EXPECT_EQ(values(), is_altered ? R"(["1","2","3"])" : "[1,2,3]") << "call " << call;
  return disk.has_failed();
}

TEST(Session, NoFailedWriteLeavesAnAlterationHalfDone) {
  for (const bool has_lake : {false, true}) {
    int calls = 0;
    while (alter_despite_a_fault(has_lake, calls / 2, calls % 2 == 1)) ++calls;
    EXPECT_GT(calls, 10);
  }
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
      Wal wal(pipeline.folder, local_disk(), {});
      const Alteration alteration = plan_alteration(
          "p", wal.state().tables.at("p").schema,
          {.action = ColumnEdit::Action::kRetype, .column = {"n"}, .type = Type{kind}});
      wal.intend(alteration);
      if (reaches_sink) pipeline.sink->alter({alteration, wal.state(), wal.folder()});
    }
    EXPECT_EQ(values(), reaches_sink ? expected : "[1,2]");
    session.sync_once().throw_if_failed();
    EXPECT_EQ(values(), expected);
    EXPECT_FALSE(Pipeline(config, "p", {}).folder.open_journal()->state().alteration);
  }
}

TEST(Session, AWriterThatLostItsLeaseCannotCommit) {
  const testing::TempFolder folder;
  const WalFolder state(folder.path());
  Wal stale(state, local_disk(), {});
  fs::remove(state.lease_file());
  Wal successor(state, local_disk(), {});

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
