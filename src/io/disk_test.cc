#include "io/disk.h"

#include <gtest/gtest.h>

#include "testing/temp_folder.h"

namespace skippr {
namespace {

TEST(LocalDisk, KeepsEveryByteOfAFileThatIsSyncedAsItGrows) {
  const testing::TempFolder folder;
  const auto finished = local_disk().create(folder.path() / "finished");
  // This one may go while its sync is under way.
  const auto dropped = local_disk().create(folder.path() / "dropped");
  std::string expected;
  for (const char letter : std::string_view("abc")) {
    const std::string block(9 << 20, letter);
    finished->append(block);
    expected += block;
  }
  finished->finish();
  EXPECT_TRUE(read_file(folder.path() / "finished") == expected);
  dropped->append(expected);
}

}  // namespace
}  // namespace skippr
