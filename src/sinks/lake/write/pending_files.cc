#include "sinks/lake/write/pending_files.h"

#include <utility>

#include "base/error.h"

namespace skippr {

PendingFiles::~PendingFiles() {
  if (kept_) return;
  try {
    for (const std::string& uri : uris_) store_.remove(uri);
  } catch (const Error&) {
    // What is left is only an orphan file, and the error under way matters more.
  }
}

void PendingFiles::add(std::string uri) { uris_.push_back(std::move(uri)); }

iceberg::Table PendingFiles::commit(const std::function<iceberg::Table()>& attempt) {
  kept_ = true;
  try {
    return attempt();
  } catch (const Error& error) {
    kept_ = error.kind() == ErrorKind::kOutcomeUnknown;
    throw;
  }
}

}  // namespace skippr
