#include "iceberg/catalogs/file_catalog.h"

#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "base/random.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr::iceberg {
namespace {

namespace fs = std::filesystem;
using testing::fails_with;

class FileCatalog : public ::testing::Test {
 protected:
  TableVersion commit(const TableVersion* base) {
    if (base != nullptr) return catalog->commit(name, base, base->metadata);
    return catalog->commit(
        name, nullptr,
        {.uuid = random_uuid(), .location = file_uri(files.parent_path()), .schemas = {Schema()}});
  }

  std::string current() { return catalog->load(name).value_or(TableVersion()).metadata_location; }

  testing::TempFolder folder;
  fs::path files = folder.path() / "bronze/rides/metadata";
  std::unique_ptr<ObjectStore> store = make_file_store(local_disk());
  std::unique_ptr<Catalog> catalog = make_file_catalog(folder.path(), *store, local_disk());
  TableName name{"bronze", "rides"};
};

TEST_F(FileCatalog, TheHighestNumberIsCurrent) {
  EXPECT_FALSE(catalog->load(name));
  EXPECT_TRUE(fs::is_empty(folder.path()));
  TableVersion version = commit(nullptr);
  for (int count = 1; count < 10; ++count) version = commit(&version);
  EXPECT_EQ(current(), file_uri(files / "v10.metadata.json"));
  EXPECT_EQ(version.metadata.metadata_log.size(), 9);
  EXPECT_EQ(std::distance(fs::directory_iterator(files), {}), 10);
}

TEST_F(FileCatalog, AStaleWriterCannotTakeAnExpiredName) {
  const TableVersion first = commit(nullptr);
  const TableVersion second = commit(&first);
  const TableVersion third = commit(&second);
  fs::remove(files / "v2.metadata.json");
  EXPECT_THAT([&] { commit(&first); }, fails_with(ErrorKind::kConflict, "another writer"));
  fs::remove(files / "v1.metadata.json");
  EXPECT_THAT([&] { commit(nullptr); }, fails_with(ErrorKind::kConflict, "already exists"));
  EXPECT_EQ(current(), third.metadata_location);
}

TEST_F(FileCatalog, ATableMadeAgainIsAnotherTable) {
  const TableVersion first = commit(nullptr);
  fs::remove_all(files);
  EXPECT_THAT([&] { commit(&first); }, fails_with(ErrorKind::kConflict, "another writer"));
  commit(nullptr);
  EXPECT_THAT([&] { commit(&first); }, fails_with(ErrorKind::kConflict, "another writer"));
}

TEST_F(FileCatalog, RefusesTheFolderOfAnotherCatalogsTable) {
  folder.write("bronze/rides/metadata/00000-a.metadata.json", "{}");
  EXPECT_THAT([&] { current(); }, fails_with(ErrorKind::kConfig, "another catalog"));
}

TEST_F(FileCatalog, RacersLoseNoCommit) {
  constexpr int kRacers = 4;
  constexpr int kCommits = 5;
  commit(nullptr);
  std::vector<std::jthread> racers;
  racers.reserve(kRacers);
  for (int racer = 0; racer < kRacers; ++racer) {
    racers.emplace_back([&] {
      for (int done = 0; done < kCommits; ++done) {
        for (const std::string key = random_uuid();;) {
          const TableVersion base = catalog->load(name).value_or(TableVersion());
          if (base.metadata.properties.contains(key)) break;
          TableMetadata next = base.metadata;
          next.properties[key] = "";
          try {
            catalog->commit(name, &base, next);
            break;
          } catch (const Error& error) {
            ASSERT_THAT(error.kind(),
                        ::testing::AnyOf(ErrorKind::kConflict, ErrorKind::kOutcomeUnknown));
          }
        }
      }
    });
  }
  racers.clear();
  EXPECT_EQ(catalog->load(name).value_or(TableVersion()).metadata.properties.size(),
            kRacers * kCommits);
  EXPECT_EQ(current(), file_uri(files / "v21.metadata.json"));
}

}  // namespace
}  // namespace skippr::iceberg
