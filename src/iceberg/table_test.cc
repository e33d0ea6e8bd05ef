#include "iceberg/table.h"

#include <numeric>
#include <set>

#include <gtest/gtest.h>

#include "iceberg/catalogs/pointer_catalog.h"
#include "iceberg/manifest_list_avro.h"
#include "iceberg/position_deletes.h"
#include "iceberg/test_fields.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr::iceberg {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

/// Holds one table. It can fail before a swap, or lose the reply to one.
class FakeCatalog final : public PointerCatalog {
 public:
  explicit FakeCatalog(ObjectStore& store) : PointerCatalog(store) {}

  bool is_down = false;
  bool loses_replies = false;

 private:
  std::optional<std::string> read_pointer(const TableName& /*table*/) override { return pointer_; }

  bool swap_pointer(const TableName& /*table*/, const std::optional<std::string>& expected,
                    const TableVersion& next) override {
    if (is_down) throw Error(ErrorKind::kRetryable, "down");
    if (pointer_ != expected) return false;
    pointer_ = next.metadata_location;
    if (loses_replies) throw Error(ErrorKind::kOutcomeUnknown, "no reply");
    return true;
  }

  std::optional<std::string> pointer_;
};

Change adding(const std::vector<std::string>& paths) {
  Change change;
  for (const std::string& path : paths) {
    change.added_files.push_back({.path = path, .record_count = 10, .size_bytes = 100});
  }
  return change;
}

class TableTest : public ::testing::Test {
 protected:
  Table create(Change change = {}) {
    change.schema = schema;
    return Table::create(catalog, *store, name, file_uri(folder.path()), change);
  }

  Table load() {
    std::optional<Table> table = Table::load(catalog, *store, name);
    if (!table) throw Error(ErrorKind::kConfig, "no table");
    return *table;
  }

  std::vector<std::string> live_paths() {
    std::vector<std::string> paths;
    for (const DataFile& file : load().data_files()) paths.push_back(file.path);
    return paths;
  }

  std::vector<ManifestFile> manifests() {
    const Snapshot snapshot = *load().current_snapshot();
    return decode_manifest_list(store->get(snapshot.manifest_list).value_or(""), snapshot);
  }

  std::set<fs::path> metadata_files() const {
    return {fs::directory_iterator(folder.path() / "metadata"), fs::directory_iterator()};
  }

  /// Commits what only another engine would.
  void commit_foreign(const std::function<void(TableMetadata&)>& edit) {
    const Table table = load();
    const TableVersion base{table.metadata_location(), table.metadata()};
    TableMetadata next = base.metadata;
    edit(next);
    catalog.commit(name, &base, next);
  }

  void expect_failure(const Table& base, const Change& change, ErrorKind kind,
                      const std::string& text) {
    const std::set<fs::path> before = metadata_files();
    EXPECT_THAT([&] { base.commit(change); }, fails_with(kind, text));
    EXPECT_EQ(metadata_files(), before);
  }

  testing::TempFolder folder;
  fs::path hint = folder.path() / "metadata" / "version-hint.text";
  std::unique_ptr<ObjectStore> store = make_file_store(local_disk());
  FakeCatalog catalog{*store};
  TableName name{"db", "rides"};
  Schema schema{{optional_field(7, "b", "long"), optional_field(3, "a", "string")}};
};

TEST_F(TableTest, OneCommitCreatesAndFills) {
  EXPECT_FALSE(Table::load(catalog, *store, name));
  Change change = adding({"a", "b"});
  change.properties = {{"marker", "1"}};
  change.summary = {{"marker", "2"}, {"operation", "ignored"}};
  create(change);

  const Table table = load();
  EXPECT_EQ(table.schema(), schema);
  EXPECT_EQ(table.metadata().last_column_id, 7);
  EXPECT_EQ(table.properties(), change.properties);
  EXPECT_EQ(table.data_files(), change.added_files);
  EXPECT_EQ(table.current_snapshot()->summary.at("marker"), "2");
  EXPECT_EQ(table.current_snapshot()->summary.at("operation"), "append");
  EXPECT_THAT(table.metadata().metadata_log, IsEmpty());
}

TEST_F(TableTest, OnlyFilesOrASummaryMakeASnapshot) {
  const Table table = create().commit({.properties = {{"k", "v"}}});
  EXPECT_EQ(table.current_snapshot(), nullptr);
  table.commit({.summary = {{"k", "v"}}});
  EXPECT_EQ(load().current_snapshot()->summary.at("total-records"), "0");
  EXPECT_THAT(live_paths(), IsEmpty());
}

TEST_F(TableTest, AnOverwriteKeepsTheHistoryOfTheFilesItLeaves) {
  const Table first = create(adding({"a", "b"}));
  const Table second = first.commit(adding({"c"}));
  Change change = adding({"d"});
  change.removed_files = {"a"};
  change.schema = Schema{{optional_field(8, "b", "double")}};
  const Snapshot snapshot = *second.commit(change).current_snapshot();

  EXPECT_THAT(live_paths(), ElementsAre("c", "b", "d"));
  EXPECT_EQ(second.data_files().size(), 3);
  EXPECT_EQ(snapshot.parent_id, second.current_snapshot()->id);
  EXPECT_EQ(snapshot.schema_id, 1);
  EXPECT_THAT(snapshot.summary, IsSupersetOf(Properties{{"operation", "overwrite"},
                                                        {"deleted-records", "10"},
                                                        {"total-data-files", "3"},
                                                        {"total-records", "30"},
                                                        {"total-files-size", "300"}}));
  const ManifestFile rewritten = manifests().at(1);
  EXPECT_EQ(rewritten.sequence_number, 3);
  EXPECT_EQ(rewritten.min_sequence_number, 1);
  const std::vector<DataFile> files = first.data_files();
  EXPECT_THAT(
      read_manifest(*store, rewritten),
      ElementsAre(
          ManifestEntry{EntryStatus::kDeleted, snapshot.id, 1, 1, files[0]},
          ManifestEntry{EntryStatus::kExisting, first.current_snapshot()->id, 1, 1, files[1]},
          ManifestEntry{EntryStatus::kAdded, snapshot.id, 3, 3, change.added_files[0]}));
}

TEST_F(TableTest, AnEmptiedManifestLastsOneSnapshot) {
  const Table emptied = create(adding({"a"})).commit({.removed_files = {"a"}});
  EXPECT_EQ(emptied.current_snapshot()->summary.at("operation"), "delete");
  EXPECT_THAT(live_paths(), IsEmpty());
  emptied.commit(adding({"b"}));
  EXPECT_EQ(manifests().size(), 1);
}

TEST_F(TableTest, AFailedCommitLeavesNothingBehind) {
  const Table stale = create(adding({"a"}));
  const Table table = stale.commit(adding({"b"}));
  expect_failure(stale, adding({"c"}), ErrorKind::kConflict, "table db.rides: another writer");
  expect_failure(table, adding({"c", "c"}), ErrorKind::kConfig, "twice");
  expect_failure(table, {.removed_files = {"a", "z"}}, ErrorKind::kConfig, "cannot remove z");
  expect_failure(table, {.summary = {{"k", "\xff"}}}, ErrorKind::kConfig, "not UTF-8");
  EXPECT_THAT([&] { create(); }, fails_with(ErrorKind::kConflict, "already exists"));
  catalog.is_down = true;
  expect_failure(table, adding({"c"}), ErrorKind::kRetryable, "down");
  EXPECT_THAT(live_paths(), ElementsAre("a", "b"));
}

TEST_F(TableTest, AnUnknownOutcomeDeletesNothing) {
  const Table table = create(adding({"a"}));
  catalog.loses_replies = true;
  EXPECT_THAT([&] { table.commit(adding({"b"})); },
              fails_with(ErrorKind::kOutcomeUnknown, "no reply"));
  EXPECT_THAT(live_paths(), ElementsAre("a", "b"));
}

FileInSpec foreign_deletes(std::string path, FileContent content, std::int32_t spec_id = 0,
                           std::vector<PartitionValue> partition = {}) {
  return {{.path = std::move(path),
           .record_count = 1,
           .partition = std::move(partition),
           .content = content},
          spec_id};
}

/// Adds files in the partitions that are named like their first letters.
Change partitioned(const std::vector<std::string>& paths) {
  Change change = adding(paths);
  change.partition_by = {{.source_id = 3, .transform = kIdentity}};
  for (DataFile& file : change.added_files) file.partition = {file.path.substr(0, 1)};
  return change;
}

TEST_F(TableTest, DeletesRowsByPosition) {
  const std::string path = "a" + std::string(200, 'x');
  Change first = partitioned({path, "b"});
  first.added_files[0].record_count = 30'000;
  Table table = create(first).commit({.partition_by = std::vector<TransformedField>()});
  const auto erase = [&](const std::vector<std::int64_t>& positions) {
    return write_position_deletes(*store, table.location(), table.scan().at(0), positions);
  };
  std::vector<std::int64_t> many(20'000);
  std::ranges::iota(many, 5);
  const FileInSpec deletes = erase(many);
  table = table.commit({.added_in_spec = {deletes, erase({1, 5})}});

  const std::vector<LiveFile> files = load().scan();
  many.insert(many.begin(), 1);
  EXPECT_EQ(read_deleted_positions(*store, files.at(0)), many);
  EXPECT_EQ(*files[0].position_deletes.at(0), deletes.file);
  EXPECT_EQ(deletes.file.upper_bounds.at(kDeletedPathId), path);
  EXPECT_THAT(deletes.file.partition, ElementsAre(PartitionValue("a")));
  EXPECT_THAT(files.at(1).position_deletes, IsEmpty());
  EXPECT_THAT(table.current_snapshot()->summary,
              IsSupersetOf(Properties{{"operation", "delete"},
                                      {"added-position-delete-files", "2"},
                                      {"total-position-deletes", "20002"}}));

  table =
      table.commit({.added_in_spec = {erase({7})}, .removed_files = own_delete_files(files[0])});
  EXPECT_THAT(read_deleted_positions(*store, table.scan().at(0)), ElementsAre(7));
  table = table.commit({.removed_files = {path}, .keeps_rows = true});
  EXPECT_FALSE(table.has_delete_files());
  EXPECT_THAT(table.current_snapshot()->summary,
              IsSupersetOf(Properties{{"operation", "replace"},
                                      {"removed-delete-files", "1"},
                                      {"total-position-deletes", "0"}}));
}

TEST_F(TableTest, ADeleteFileOfAPartitionLastsAsLongAsItsOlderFiles) {
  Table table = create(partitioned({"a1", "a2", "b1"}));
  table = table.commit(
      {.added_in_spec = {foreign_deletes("d", FileContent::kPositionDeletes, 0, {"a"})}});
  table = table.commit(partitioned({"a3"}));
  std::vector<std::string> reached;
  for (const LiveFile& live : table.scan()) {
    if (!live.position_deletes.empty()) reached.push_back(live.file.path);
    EXPECT_THAT(own_delete_files(live), IsEmpty());
  }
  EXPECT_THAT(reached, ElementsAre("a1", "a2"));
  table = table.commit({.removed_files = {"a1"}});
  EXPECT_TRUE(table.has_delete_files());
  EXPECT_FALSE(table.commit({.removed_files = {"a2"}}).has_delete_files());
}

TEST_F(TableTest, ReportsEqualityDeletesOfOlderFiles) {
  Change change = adding({"b"});
  change.added_in_spec = {foreign_deletes("d", FileContent::kEqualityDeletes)};
  change.added_in_spec[0].file.equality_ids = {7};
  const Table table = create(adding({"a"})).commit(change);
  const std::vector<LiveFile> files = table.scan();
  EXPECT_EQ(*files.at(0).equality_deletes.at(0), change.added_in_spec[0].file);
  EXPECT_THAT([&] { read_deleted_positions(*store, files[0]); },
              fails_with(ErrorKind::kConfig, "equality deletes"));
  EXPECT_TRUE(is_readable(files.at(1)));
  EXPECT_FALSE(table.commit({.removed_files = {"a"}}).has_delete_files());
}

TEST_F(TableTest, DroppingAColumnTakesItsOldSpecAlong) {
  Table table = create(partitioned({"a", "b"}));
  table = table.commit({.added_in_spec = {write_position_deletes(
                            *store, table.location(), table.scan().at(0), {{std::int64_t{4}}})}});
  Change change{.schema = Schema{{schema.fields[0]}}};
  expect_failure(table, change, ErrorKind::kConfig, "'a' cannot be dropped");
  change.partition_by = {{.source_id = 7, .transform = kIdentity}};
  commit_foreign([&](TableMetadata& metadata) {
    metadata.refs["audit"] = {table.current_snapshot()->id, "tag"};
  });
  expect_failure(load(), change, ErrorKind::kConfig, "the tag 'audit'");
  commit_foreign([](TableMetadata& metadata) { metadata.refs.erase("audit"); });
  load().commit(change);

  table = load();
  EXPECT_EQ(table.metadata().snapshots.size(), 1);
  EXPECT_FALSE(std::ranges::contains(table.metadata().partition_specs, 0, &Layout::id));
  EXPECT_THAT(live_paths(), ElementsAre("a", "b"));
  const LiveFile moved = table.scan().at(0);
  EXPECT_THAT(table.metadata().partition_spec(moved.spec_id).fields, IsEmpty());
  EXPECT_THAT(read_deleted_positions(*store, moved), ElementsAre(4));
}

TEST_F(TableTest, RefusesToAppendToAPartitionedTable) {
  EXPECT_FALSE(create().is_partitioned());
  commit_foreign([](TableMetadata& metadata) {
    metadata.partition_specs.push_back({.id = 1, .fields = {{.source_id = 3}}});
    metadata.default_spec_id = 1;
  });
  EXPECT_TRUE(load().is_partitioned());
  expect_failure(load(), adding({"a"}), ErrorKind::kConfig, "partitioned");
}

TEST_F(TableTest, TimeNeverGoesBack) {
  constexpr std::int64_t kFarFuture = 9'000'000'000'000;
  create();
  commit_foreign([](TableMetadata& metadata) { metadata.last_updated_ms = kFarFuture; });
  EXPECT_GT(load().commit(adding({"a"})).current_snapshot()->timestamp_ms, kFarFuture);
}

TEST_F(TableTest, BoundsTheMetadataLog) {
  Table table = create({.properties = {{"write.metadata.previous-versions-max", "2"}}});
  for (int i = 0; i < 3; ++i) table = table.commit({});
  const std::vector<MetadataLogEntry> log = table.commit({}).metadata().metadata_log;
  ASSERT_EQ(log.size(), 2);
  EXPECT_EQ(log.back().metadata_file, table.metadata_location());
}

TEST_F(TableTest, TheHintNeverFailsACommitAndIsMendedForward) {
  const auto hinted = [&] {
    return file_uri(hint.parent_path() / (read_file(hint).value_or("") + ".metadata.json"));
  };
  const Table first = create();
  EXPECT_EQ(hinted(), first.metadata_location());

  fs::remove(hint);
  fs::create_directory(hint);
  const Table second = first.commit(adding({"a"}));
  fs::remove(hint);
  first.mend_version_hint();
  EXPECT_EQ(hinted(), second.metadata_location());
}

TEST_F(TableTest, NamesAMissingManifest) {
  const Table table = create(adding({"a"}));
  const std::string path = manifests().at(0).path;
  store->remove(path);
  EXPECT_THAT([&] { table.data_files(); }, fails_with(ErrorKind::kCorruptState, path));
}

}  // namespace
}  // namespace skippr::iceberg
