#include "connector/recode/recoders.h"

#include "base/stop.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

void verify_staged(const Segment& staged, const WalFolder& folder) try {
  folder.verify(staged);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kCorruptState) throw;
  throw Error(ErrorKind::kRetryable, folder.name_of(staged) + " is not as a worker wrote it",
              "Sync again, which encodes those rows anew.");
}

}  // namespace

void move_into_place(const StagedFiles& files, const WalFolder& folder, ObjectStore& store,
                     WindowSize copies, const std::stop_token& stop) {
  TaskWindow window(copies);
  for (const auto& [uri, staged] : files) {
    throw_if_stopped(stop);
    window.run(0, [&] {
      verify_staged(staged, folder);
      folder.segments().copy_to(staged.file, store, uri);
      folder.segments().discard(staged.file);
    });
  }
  window.finish();
}

}  // namespace skippr
