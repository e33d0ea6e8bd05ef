#include "iceberg/catalogs/sqlite_catalog.h"

#include <atomic>
#include <thread>

#include <gtest/gtest.h>

#include "io/sqlite.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr::iceberg {
namespace {

using testing::fails_with;
using ::testing::HasSubstr;

class SqliteCatalog : public ::testing::Test {
 protected:
  TableVersion commit(const TableVersion* base) {
    if (base != nullptr) return catalog->commit(name, base, base->metadata);
    return catalog->commit(name, nullptr,
                           {.location = file_uri(folder.path() / "t"), .schemas = {Schema()}});
  }

  void execute(const char* sql) {
    local_disk().create_folders(file.parent_path());
    sqlite::Database(file, sqlite::Open::kCreate).execute_script(sql);
  }

  std::string select(std::string_view sql) {
    sqlite::Database database(file, sqlite::Open::kExisting);
    auto row = database.query(sql);
    return row.next() ? row.text(0) : "no row";
  }

  testing::TempFolder folder;
  std::filesystem::path file = folder.path() / "state" / "catalog.db";
  std::unique_ptr<ObjectStore> store = make_file_store(local_disk());
  std::unique_ptr<Catalog> catalog = make_sqlite_catalog(file, "lake", *store, local_disk());
  TableName name{"it's", "rides"};
};

TEST_F(SqliteCatalog, LoadingCreatesNothing) {
  EXPECT_FALSE(catalog->load(name));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

  execute("CREATE TABLE unrelated (a)");
  EXPECT_FALSE(catalog->load(name));
  EXPECT_EQ(select("SELECT count(*) FROM sqlite_master"), "1");
}

TEST_F(SqliteCatalog, WritesTheRowsThatOtherClientsRead) {
  const TableVersion first = commit(nullptr);
  const TableVersion second = commit(&first);
  EXPECT_THAT(second.metadata_location, HasSubstr("/t/metadata/00001-"));
  EXPECT_EQ(select("SELECT concat_ws('|', catalog_name, table_namespace, table_name, iceberg_type, "
                   "metadata_location, previous_metadata_location) FROM iceberg_tables"),
            "lake|it's|rides|TABLE|" + second.metadata_location + "|" + first.metadata_location);
  EXPECT_EQ(select("SELECT concat_ws('|', catalog_name, namespace, property_key, property_value) "
                   "FROM iceberg_namespace_properties"),
            "lake|it's|exists|true");
  EXPECT_FALSE(make_sqlite_catalog(file, "other", *store, local_disk())->load(name));
}

TEST_F(SqliteCatalog, UsesTheOlderLayoutAsItIs) {
  execute(
      "CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, "
      "metadata_location, previous_metadata_location)");
  const TableVersion first = commit(nullptr);
  const TableVersion second = commit(&first);
  EXPECT_EQ(catalog->load(name).value_or(first).metadata_location, second.metadata_location);
  EXPECT_EQ(select("SELECT count(*) FROM pragma_table_info('iceberg_tables')"), "5");
}

TEST_F(SqliteCatalog, RefusesAView) {
  commit(nullptr);
  execute("UPDATE iceberg_tables SET iceberg_type = NULL");
  EXPECT_TRUE(catalog->load(name));
  execute("UPDATE iceberg_tables SET iceberg_type = 'VIEW'");
  EXPECT_THAT([&] { catalog->load(name); }, fails_with(ErrorKind::kConfig, "is not a table"));
}

TEST_F(SqliteCatalog, ADroppedTableIsAConflict) {
  const TableVersion first = commit(nullptr);
  execute("DELETE FROM iceberg_tables");
  EXPECT_THAT([&] { commit(&first); }, fails_with(ErrorKind::kConflict, "another writer"));
}

TEST_F(SqliteCatalog, ExactlyOneRacerWins) {
  const auto race = [&](const TableVersion* base) {
    std::atomic<int> winners = 0;
    std::vector<std::jthread> racers(4);
    for (std::jthread& racer : racers) {
      racer = std::jthread([&] {
        try {
          commit(base);
          ++winners;
        } catch (const Error& error) {
          EXPECT_EQ(error.kind(), ErrorKind::kConflict) << error.what();
        }
      });
    }
    racers.clear();
    return winners.load();
  };
  EXPECT_EQ(race(nullptr), 1);
  const TableVersion created = catalog->load(name).value_or(TableVersion());
  EXPECT_EQ(race(&created), 1);
}

}  // namespace
}  // namespace skippr::iceberg
