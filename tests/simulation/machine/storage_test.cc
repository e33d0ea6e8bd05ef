// A model that kept too much would let every trial pass.

#include "simulation/machine/storage.h"

#include <set>
#include <string>

#include <gmock/gmock.h>

namespace skippr::simulation {
namespace {

using ::testing::ElementsAre;

constexpr std::size_t kSector = 512;

class StorageTest : public ::testing::Test {
 protected:
  Storage::Inode create(const std::string& path, const std::string& content) {
    storage.create_file(path, 0);
    storage.file(*storage.find(path)).write(0, content);
    return *storage.find(path);
  }

  void sync(const std::string& path) { storage.sync(*storage.find(path)); }

  /// All that a power loss may leave of these files: the first byte of each sector, "0" for a hole
  /// and "-" for no file.
  std::set<std::string> outcomes(std::initializer_list<const char*> paths) const {
    std::set<std::string> all;
    for (int seed = 0; seed < 500; ++seed) {
      Storage after = storage;
      Dice dice(seed);
      after.lose_power(dice);
      std::string outcome;
      for (const char* path : paths) {
        const auto inode = after.find(path);
        const std::string content = inode ? after.file(*inode).content() : "-";
        for (std::size_t at = 0; at < content.size(); at += kSector) {
          outcome += content[at] == '\0' ? '0' : content[at];
        }
      }
      all.insert(outcome);
    }
    return all;
  }

  Storage storage{"/disk"};
};

TEST_F(StorageTest, AFileNeedsItsOwnSyncAndThatOfEveryFolderAboveIt) {
  storage.create_folder("/disk/d");
  create("/disk/d/a", "a");
  EXPECT_THAT(outcomes({"/disk/d/a"}), ElementsAre("", "-", "0", "a"));
  sync("/disk/d/a");
  sync("/disk/d");
  EXPECT_THAT(outcomes({"/disk/d/a"}), ElementsAre("-", "a"));
  sync("/disk");
  EXPECT_THAT(outcomes({"/disk/d/a"}), ElementsAre("a"));
}

TEST_F(StorageTest, AWriteTearsAtAnySector) {
  const auto file = create("/disk/a", std::string(2 * kSector, 'a'));
  sync("/disk/a");
  sync("/disk");
  storage.file(file).write(0, std::string(2 * kSector, 'b'));
  EXPECT_THAT(outcomes({"/disk/a"}), ElementsAre("aa", "ab", "ba", "bb"));
}

TEST_F(StorageTest, EntriesAreKeptInAnyOrderButARenameIsWhole) {
  storage.sync(create("/disk/a", "a"));
  sync("/disk");
  storage.rename("/disk/a", "/disk/b");
  storage.sync(create("/disk/c", "c"));
  EXPECT_THAT(outcomes({"/disk/a", "/disk/b", "/disk/c"}), ElementsAre("-a-", "-ac", "a--", "a-c"));
}

TEST_F(StorageTest, WhatAFailedSyncDroppedIsStoredOnlyIfItIsWrittenAgain) {
  const auto file = create("/disk/a", "a");
  sync("/disk");
  Dice dice(0);
  storage.file(file).fail_sync(dice, /*percent_kept=*/0);
  sync("/disk/a");
  EXPECT_EQ(storage.file(file).content(), "a");
  EXPECT_THAT(outcomes({"/disk/a"}), ElementsAre("0"));
  storage.file(file).write(0, "a");
  sync("/disk/a");
  EXPECT_THAT(outcomes({"/disk/a"}), ElementsAre("a"));
}

}  // namespace
}  // namespace skippr::simulation
