#include "sinks/lake/write/delivery.h"

#include <functional>
#include <map>
#include <random>
#include <utility>

#include <arrow/array/array_primitive.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "iceberg/catalogs/sqlite_catalog.h"
#include "iceberg/position_deletes.h"
#include "io/arrow_status.h"
#include "io/thread_pool.h"
#include "parquet/reader.h"
#include "parquet/writer.h"
#include "schema/arrow_schema.h"
#include "sinks/lake/write/earlier_rows.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

struct Record {
  int key = 0;
  std::optional<int> version;
  /// Tells the records apart.
  int serial = 0;
  bool deletes = false;
};

/// Runs a hook, once, before or after the next commit.
struct HookedCatalog final : iceberg::Catalog {
  std::optional<iceberg::TableVersion> load(const iceberg::TableName& table) override {
    return real->load(table);
  }

  iceberg::TableVersion commit(const iceberg::TableName& table, const iceberg::TableVersion* base,
                               iceberg::TableMetadata next) override {
    if (before) std::exchange(before, nullptr)();
    iceberg::TableVersion committed = real->commit(table, base, std::move(next));
    if (after) std::exchange(after, nullptr)();
    return committed;
  }

  std::unique_ptr<iceberg::Catalog> real;
  std::function<void()> before;
  std::function<void()> after;
};

/// A WAL of changes to the table "t", and a lake to deliver them to.
class LakeDelivery : public ::testing::Test {
 protected:
  LakeDelivery() {
    lake_.store = make_file_store(local_disk());
    lake_.space = "s";
    lake_.location = file_uri(temp_.path() / "s");
    auto catalog = std::make_unique<HookedCatalog>();
    catalog->real =
        iceberg::make_sqlite_catalog(temp_.path() / "c.db", "c", *lake_.store, local_disk());
    hooks_ = catalog.get();
    lake_.catalog = std::move(catalog);

    const auto column = [](int id, const char* name, Kind kind, MergePart part) {
      return Field{.id = id, .name = name, .type = {kind}, .merge_part = part};
    };
    table_.schema.root.children = {column(1, "key", Kind::kLong, MergePart::kKey),
                                   column(2, "version", Kind::kLong, MergePart::kVersion),
                                   column(3, "serial", Kind::kLong, MergePart::kNone),
                                   column(4, "kind", Kind::kString, MergePart::kMutation)};
    table_.schema.last_id = 4;
    folder_.segments().prepare();
  }

  std::shared_ptr<arrow::RecordBatch> rows_of(const std::vector<Record>& records) const {
    std::vector<std::string> rows;
    rows.reserve(records.size());
    for (const Record& record : records) {
      rows.push_back(fmt::format(R"([{}, {}, {}, "{}"])", record.key,
                                 record.version ? std::to_string(*record.version) : "null",
                                 record.serial, record.deletes ? "delete" : "update"));
    }
    const auto type = arrow::struct_(arrow_schema(table_.schema)->fields());
    const std::string json = fmt::format("[{}]", fmt::join(rows, ","));
    const auto array = check(arrow::json::ArrayFromJSONString(type, json), "parse");
    return check(arrow::RecordBatch::FromStructArray(array), "parse");
  }

  void commit(const std::vector<Record>& records, std::optional<Replacement> replaces = {}) {
    Segment segment{.table = "t", .commit = ++wal_.last_commit, .replaces = std::move(replaces)};
    segment.file = fmt::format("{:010}-000000-x.parquet", segment.commit);
    const auto rows = rows_of(records);
    ParquetWriter writer(folder_.segments().create(segment.file), rows->schema());
    writer.write(*rows);
    const WrittenParquet written = writer.finish();
    segment.rows = written.rows;
    segment.bytes = written.bytes;
    segment.checksum = written.checksum;
    table_.segments.push_back(std::move(segment));
  }

  void deliver(std::int64_t memory_limit = 256 << 20) {
    Schema visible = table_.schema;
    visible.root.children.pop_back();
    deliver_to_lake(
        lake_,
        {.name = "t",
         .schema = visible,
         .through = wal_.last_commit,
         .table = table_,
         .context =
             SinkContext{
                 .wal = wal_, .folder = folder_, .pool = &pool_, .memory_limit = memory_limit}},
        {});
  }

  iceberg::Table table() const { return lake_.load("t").value(); }

  /// Those of the table's rows.
  std::vector<std::int64_t> serials() const {
    std::vector<std::int64_t> found;
    for (const iceberg::LiveFile& live : table().scan()) {
      const auto deleted = iceberg::read_deleted_positions(*lake_.store, live);
      ParquetReader reader(lake_.store->open(live.file.path), live.file.path);
      for (std::int64_t position = 0; const auto rows = reader.next();) {
        for (const auto serial : arrow::Int64Array(rows->column_data(2))) {
          if (!std::ranges::binary_search(deleted, position++))
            found.push_back(serial.value_or(-1));
        }
      }
    }
    return found;
  }

  /// As another engine would: rewrites all the files as one, with `more` rows.
  void compact_and_add(const std::vector<Record>& more) {
    const iceberg::Table base = table();
    const Alignment unchanged{.schema = base.schema()};
    const Workspace workspace;
    PendingFiles pending(*lake_.store);
    DataWriter writer(pending, base.location() + "/theirs", base.schema(), {}, workspace);
    iceberg::Change change;
    EarlierRows(base, unchanged, workspace).rewrite_the_rest(writer, change);
    writer.add(*rows_of(more));
    change.added_files = writer.finish();
    pending.commit([&] { return base.commit(change); });
  }

  testing::TempFolder temp_;
  Lake lake_;
  HookedCatalog* hooks_ = nullptr;
  WalFolder folder_{temp_.path()};
  WalState wal_{.id = "wal"};
  TableState table_;
  ThreadPool pool_{3};
};

TEST_F(LakeDelivery, AgreesWithAModelOfVersionsAndDeletesInAnyMemory) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::map<int, Record> model;
  int serial = 0;
  for (int round = 0; round < 8; ++round) {
    for (int commits = 1 + below(3); commits > 0; --commits) {
      std::vector<Record> records(round % 3 == 0 ? 4000 : 300);
      for (Record& record : records) {
        record = {below(6000), below(4), ++serial, below(5) == 0};
        if (record.version == 0) record.version.reset();
        if (record.deletes) {
          model.erase(record.key);
        } else if (record.version >= model[record.key].version) {
          model[record.key] = record;
        }
      }
      commit(records);
    }
    deliver(round % 2 == 0 ? 1 : 256 << 20);

    std::vector<std::int64_t> expected;
    expected.reserve(model.size());
    for (const auto& [key, record] : model) expected.push_back(record.serial);
    std::vector<std::int64_t> found = serials();
    std::ranges::sort(expected);
    std::ranges::sort(found);
    ASSERT_EQ(found, expected) << "in round " << round;
  }
  for (const auto& live : table().scan()) EXPECT_LE(live.position_deletes.size(), 1);
}

TEST_F(LakeDelivery, ALoneLoserIsFoundInWhicheverShareOfTheKeys) {
  constexpr int kKeys = 30'000;
  std::vector<Record> records(kKeys + 1);
  for (int key = 0; key < kKeys; ++key) records[key] = {key, 0, key};
  for (int key = 0; key < 6; ++key) {
    const bool deletes = key == 0;
    records.back() = {deletes ? kKeys : key, 0, kKeys, deletes};
    commit(records, Replacement());
    deliver(1);
    EXPECT_EQ(serials().size(), kKeys) << key;
  }
}

TEST_F(LakeDelivery, ADeletedRowNoLongerOutranksALowerVersion) {
  commit({{1, 9, 1}, {2, 9, 2}});
  deliver();
  commit({{1, 0, 3, true}});
  deliver();
  commit({{1, 1, 4}, {2, 1, 5}});
  deliver();
  EXPECT_THAT(serials(), UnorderedElementsAre(2, 4));
}

TEST_F(LakeDelivery, AFileWithNoRowLeftGoesWithItsDeletes) {
  commit({{1, 1, 1}, {2, 1, 2}});
  deliver();
  for (const int key : {1, 2}) {
    commit({{.key = key, .deletes = true}});
    deliver();
    EXPECT_EQ(table().has_delete_files(), key == 1);
  }
  EXPECT_THAT(table().data_files(), IsEmpty());
}

TEST_F(LakeDelivery, AConflictIsDecidedAgainOnTheOtherEnginesFiles) {
  commit({{1, 1, 1}, {2, 1, 2}});
  deliver();
  commit({{1, 2, 3}, {3, 2, 4}, {4, 2, 5}});
  hooks_->before = [&] { compact_and_add({{3, 1, 6}, {4, 9, 7}, {5, 1, 8}}); };
  deliver();
  EXPECT_THAT(serials(), UnorderedElementsAre(2, 3, 4, 7, 8));
  EXPECT_THAT(lake_.store->list(table().location() + "/data"), SizeIs(3))
      << "the first attempt's files are removed";
}

TEST_F(LakeDelivery, ALostReplyLeavesEachRowOnce) {
  commit({{1, 1, 1}, {2, 1, 2}});
  deliver();
  commit({{1, 2, 3}});
  hooks_->after = [] { throw Error(ErrorKind::kOutcomeUnknown, "no reply"); };
  deliver();
  EXPECT_THAT(serials(), UnorderedElementsAre(2, 3));
  EXPECT_THAT(table().metadata().snapshots, SizeIs(2));
}

TEST_F(LakeDelivery, ABacklogOfSeveralPoliciesIsAppliedInOrder) {
  commit({{1, 1, 1}});
  deliver();
  commit({{2, 7, 2}, {3, 8, 3}, {3, 8, 4}}, Replacement());
  commit({{4, 7, 5}, {5, 8, 6}});
  commit({{6, 7, 7}}, Replacement{{{.field_id = 2}}});
  commit({{5, 9, 8}});
  deliver();
  EXPECT_THAT(serials(), UnorderedElementsAre(4, 7, 8));
}

TEST_F(LakeDelivery, EqualityDeletesStopAMergeButNotAReplacement) {
  commit({{1, 1, 1}});
  deliver();
  const iceberg::DataFile deletes{.path = table().location() + "/theirs.parquet",
                                  .record_count = 1,
                                  .content = iceberg::FileContent::kEqualityDeletes,
                                  .equality_ids = {1}};
  table().commit({.added_in_spec = {{deletes, 0}}});
  commit({{1, 2, 2}});
  EXPECT_THAT([&] { deliver(); }, testing::fails_with(ErrorKind::kConfig, "equality deletes"));

  commit({{1, 1, 3}}, Replacement());
  deliver();
  EXPECT_THAT(serials(), ElementsAre(3));
  EXPECT_FALSE(table().has_delete_files());
}

}  // namespace
}  // namespace skippr
