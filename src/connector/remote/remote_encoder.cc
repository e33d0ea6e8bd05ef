#include "connector/remote/remote_encoder.h"

#include "base/stop.h"
#include "wal/segment_store.h"

namespace skippr {

void move_into_place(const StagedFiles& files, const WalFolder& folder, ObjectStore& store,
                     WindowSize copies, const std::stop_token& stop) {
  TaskWindow window(copies);
  for (const auto& [uri, staged] : files) {
    throw_if_stopped(stop);
    window.run(0, [&] {
      folder.segments().copy_to(staged.file, store, uri);
      folder.segments().discard(staged.file);
    });
  }
  window.finish();
}

}  // namespace skippr
