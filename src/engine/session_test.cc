#include "engine/session.h"

#include <atomic>

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "engine/registry.h"
#include "io/arrow_text.h"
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
