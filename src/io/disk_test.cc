#include "io/disk.h"

#include <atomic>
#include <cerrno>
#include <thread>

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace {

std::atomic<bool> next_fsync_fails = false;  // NOLINT(*-non-const-global-variables)

}  // namespace

/// Takes the place of the C library's in this test program.
extern "C" int fsync(int fd) {  // NOLINT(*-inconsistent-declaration-parameter-name)
  if (!next_fsync_fails.exchange(false)) return static_cast<int>(::syscall(SYS_fsync, fd));
  errno = EIO;
  return -1;
}

namespace skippr {
namespace {

TEST(LocalDisk, ReportsAnEarlySyncThatFailedThoughTheLastWouldSucceed) {
  const testing::TempFolder folder;
  const auto writer = local_disk().create(folder.path() / "file");
  next_fsync_fails = true;
  writer->append(std::string(9 << 20, 'a'));
  while (next_fsync_fails) std::this_thread::yield();
  EXPECT_THAT([&] { writer->finish(); }, testing::fails_with(ErrorKind::kRetryable, "cannot sync"));
}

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
