#include "sinks/lake/upkeep/upkeep.h"

#include <limits>
#include <numeric>
#include <set>

#include <arrow/array/array_primitive.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "iceberg/catalogs/pointer_catalog.h"
#include "iceberg/position_deletes.h"
#include "iceberg/test_fields.h"
#include "iceberg/unused_files.h"
#include "io/arrow_status.h"
#include "parquet/reader.h"
#include "sinks/lake/load_state.h"
#include "sinks/lake/write/data_writer.h"
#include "testing/temp_folder.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int kNever = std::numeric_limits<int>::max();

/// After so many steps it changes nothing more, like a process that has died. It never syncs.
struct MortalDisk final : Disk {
  void step() {
    if (steps_left == 0) throw Error(ErrorKind::kRetryable, "dead");
    --steps_left;
  }

  std::unique_ptr<FileWriter> create(const fs::path& file) override {
    return local_disk().create(file);
  }
  void create_folders(const fs::path& folder) override { fs::create_directories(folder); }
  void sync_folder(const fs::path& /*folder*/) override {}
  void rename(const fs::path& from, const fs::path& to) override {
    step();
    fs::rename(from, to);
  }
  bool link(const fs::path& /*from*/, const fs::path& /*to*/) override { return false; }
  void remove(const fs::path& file) override {
    step();
    fs::remove(file);
  }

  int steps_left = kNever;
};

/// Holds one table, and runs a hook before the next swap.
struct MemoryCatalog final : iceberg::PointerCatalog {
  explicit MemoryCatalog(ObjectStore& store) : PointerCatalog(store) {}

  std::optional<std::string> read_pointer(const iceberg::TableName& /*table*/) override {
    return pointer;
  }
  bool swap_pointer(const iceberg::TableName& /*table*/, const std::optional<std::string>& expected,
                    const iceberg::TableVersion& next) override {
    if (before_swap) std::exchange(before_swap, nullptr)(next.metadata_location);
    if (pointer != expected) return false;
    pointer = next.metadata_location;
    return true;
  }

  std::optional<std::string> pointer;
  std::function<void(const std::string& next)> before_swap;
};

/// A table of numbers that keeps one snapshot, and deletes unused files at once.
class Upkeep : public ::testing::Test {
 protected:
  Upkeep() {
    iceberg::Table::create(catalog_, *store_, {"s", "t"}, file_uri(root_),
                           {.schema = iceberg::Schema{{iceberg::optional_field(1, "n", "long")}},
                            .properties = {{"skippr.upkeep.interval", "0"},
                                           {"skippr.upkeep.max-snapshots", "1"},
                                           {"skippr.upkeep.grace-ms", "0"},
                                           {"skippr.upkeep.orphan-age-ms", "0"}}});
  }

  iceberg::Table load() {
    auto table = iceberg::Table::load(catalog_, *store_, {"s", "t"});
    if (!table) throw Error(ErrorKind::kConfig, "no table");
    return *table;
  }

  /// Commits a file of the next `count` numbers.
  void append(int count = 1) {
    const iceberg::Table table = load();
    PendingFiles pending(*store_);
    DataWriter writer(pending, table.location() + "/data", table.schema(), {}, {});
    writer.name_files(fmt::format("{:010}-000000", ++commits_));
    std::vector<std::int64_t> rows(count);
    std::ranges::iota(rows, commits_ * 100);
    const auto column = arrow::json::ArrayFromJSONString(arrow::int64(), fmt::format("{}", rows));
    writer.add(*arrow::RecordBatch::Make(writer.columns(), count, {check(column, "parse")}));
    iceberg::Change change{.added_files = writer.finish()};
    record_marker(change, {"wal", commits_});
    pending.commit([&] { return table.commit(change); });
    expected_.insert(expected_.end(), rows.begin(), rows.end());
  }

  void append_a_run() {
    for (int i = 0; i < 8; ++i) append();
  }

  std::vector<std::int64_t> numbers() {
    std::vector<iceberg::LiveFile> files = load().scan();
    std::ranges::sort(files, {}, [](const iceberg::LiveFile& live) { return live.file.path; });
    std::vector<std::int64_t> all;
    for (const iceberg::LiveFile& live : files) {
      const auto deleted = read_deleted_positions(*store_, live);
      ParquetReader reader(store_->open(live.file.path), live.file.path);
      const auto batch = reader.next();
      const auto& column = static_cast<const arrow::Int64Array&>(*batch->column(0));
      for (std::int64_t row = 0; row < column.length(); ++row) {
        if (!std::ranges::contains(deleted, row)) all.push_back(column.Value(row));
      }
    }
    return all;
  }

  std::vector<fs::path> stored(std::string_view extension) const {
    std::vector<fs::path> paths;
    for (const fs::path& path : fs::recursive_directory_iterator(root_)) {
      if (path.extension() == extension) paths.push_back(path);
    }
    return paths;
  }

  void age_files() const {
    for (const fs::path& path : fs::recursive_directory_iterator(root_)) {
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    }
  }

  /// Returns the warnings.
  std::vector<std::string> run() {
    std::vector<std::string> warnings;
    const Logger log(LogLevel::kWarning,
                     [&](LogLevel, std::string_view text) { warnings.emplace_back(text); });
    keep_up(load(), WalFolder(temp_.path()), {.memory_limit = 1 << 20}, log);
    return warnings;
  }

  testing::TempFolder temp_;
  fs::path root_ = temp_.path() / "t";
  MortalDisk disk_;
  std::unique_ptr<ObjectStore> store_ = make_file_store(disk_);
  MemoryCatalog catalog_{*store_};
  std::int64_t commits_ = 0;
  std::vector<std::int64_t> expected_;
};

TEST_F(Upkeep, ACrashAtAnyStepLosesNothingAndItsLitterGoesLater) {
  append_a_run();
  const fs::path saved = temp_.path() / "saved";
  fs::copy(root_, saved, fs::copy_options::recursive);
  const auto pointer = catalog_.pointer;
  int steps = 0;
  for (bool has_died = true; has_died; steps += steps < 10 ? 1 : 7) {
    SCOPED_TRACE(steps);
    fs::remove_all(root_);
    fs::copy(saved, root_, fs::copy_options::recursive);
    catalog_.pointer = pointer;
    disk_.steps_left = steps;
    has_died = !run().empty();
    disk_.steps_left = kNever;
    EXPECT_EQ(numbers(), expected_);

    age_files();
    EXPECT_THAT(run(), IsEmpty());
    EXPECT_EQ(numbers(), expected_);
    EXPECT_EQ(read_marker(load()).value_or(Marker()).commit, 8);
    EXPECT_EQ(stored(".parquet").size(), 1);
    EXPECT_EQ(stored(".avro").size(), 2);
  }
  EXPECT_GT(steps, 30);
}

TEST_F(Upkeep, YieldsToADeleteInAFileThatItIsRewriting) {
  append_a_run();
  catalog_.before_swap = [&](const std::string&) {
    const iceberg::Table table = load();
    table.commit(
        {.added_in_spec = {write_position_deletes(*store_, table.location() + "/data",
                                                  table.scan().at(0), {{std::int64_t{0}}})}});
    expected_.erase(expected_.begin());
  };
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_EQ(numbers(), expected_);
  EXPECT_EQ(stored(".parquet").size(), 9);
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_EQ(numbers(), expected_);
  EXPECT_EQ(stored(".parquet").size(), 1);
}

TEST_F(Upkeep, KeepsTheFilesOfACommitThatMayYetLand) {
  append_a_run();
  std::string late;
  catalog_.before_swap = [&](const std::string& next) {
    late = next;
    throw Error(ErrorKind::kOutcomeUnknown, "no reply");
  };
  EXPECT_THAT(run(), ElementsAre(HasSubstr("no reply")));
  const iceberg::Table table = load();
  const auto is_ours = [](std::string_view) { return true; };
  EXPECT_THAT(orphan_files(table, std::numeric_limits<std::int64_t>::max(), is_ours, {}),
              IsEmpty());
  catalog_.pointer = late;
  EXPECT_EQ(numbers(), expected_);
  EXPECT_EQ(load().data_files().size(), 1);
}

TEST_F(Upkeep, FoldsDeletesOnceTheyAreOverAQuarterOfAFile) {
  append(8);
  const auto erase = [&](const std::vector<std::int64_t>& positions) {
    const iceberg::Table table = load();
    table.commit({.added_in_spec = {write_position_deletes(*store_, table.location() + "/data",
                                                           table.scan().at(0), positions)}});
    EXPECT_THAT(run(), IsEmpty());
  };
  erase({0, 3});
  EXPECT_TRUE(load().has_delete_files());
  erase({7});
  EXPECT_FALSE(load().has_delete_files());
  EXPECT_THAT(numbers(), ElementsAre(101, 102, 104, 105, 106));
  EXPECT_EQ(stored(".parquet").size(), 1);
}

TEST_F(Upkeep, LeavesFilesUnderEqualityDeletesAndStillJoinsTheirManifests) {
  append_a_run();
  load().commit(
      {.added_in_spec = {{{.path = "d", .content = iceberg::FileContent::kEqualityDeletes}}}});
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_EQ(load().manifests().size(), 2);
  const std::vector<iceberg::LiveFile> files = load().scan();
  EXPECT_EQ(files.size(), 8);
  EXPECT_TRUE(std::ranges::none_of(files, iceberg::is_readable));
}

TEST_F(Upkeep, OnALocalDiskFilesWaitForThirtyRounds) {
  const iceberg::Table table = load();
  const iceberg::TableVersion base{table.metadata_location(), table.metadata()};
  iceberg::TableMetadata next = base.metadata;
  next.properties.erase("skippr.upkeep.grace-ms");
  next.properties.erase("skippr.upkeep.orphan-age-ms");
  catalog_.commit(table.name(), &base, next);
  append();
  const fs::path first_list = local_path(load().current_snapshot()->manifest_list);
  for (int round = 0; round <= 30; ++round) {
    ASSERT_TRUE(fs::exists(first_list)) << round;
    load().commit({.summary = {{"k", "v"}}});
    EXPECT_THAT(run(), IsEmpty());
  }
  EXPECT_FALSE(fs::exists(first_list));
}

}  // namespace
}  // namespace skippr
