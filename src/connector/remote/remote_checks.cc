#include "connector/remote/remote_checks.h"

#include <ranges>
#include <string>
#include <vector>

#include "base/stop.h"
#include "connector/remote/wire.h"

namespace skippr {

void verify_elsewhere(std::span<const Segment> segments, RemoteEncoder& remote_encoder) {
  std::int64_t total = 0;
  for (const Segment& segment : segments) total += segment.bytes;
  std::vector<std::string> jobs;
  for (const auto some : cut_into_jobs(segments, remote_encoder.job_bytes(total))) {
    jobs.push_back(to_wire(std::vector(std::from_range, some)));
  }
  if (!jobs.empty()) remote_encoder.run(EncodeFor::kCheck, jobs);
}

void verify_staged_files(std::span<const EncodedFiles> results, RemoteEncoder& remote_encoder) try {
  std::vector<Segment> files;
  for (const EncodedFiles& result : results) files.append_range(result.files | std::views::values);
  verify_elsewhere(files, remote_encoder);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kCorruptState) throw;
  throw Error(ErrorKind::kRetryable, "a file is not as a worker wrote it",
              "Sync again, which encodes those rows anew.");
}

EncodedFiles verify_for_driver(std::string_view job, const WalFolder& folder,
                               const std::stop_token& stop) {
  for (const Segment& segment : from_wire<std::vector<Segment>>(job)) {
    throw_if_stopped(stop);
    folder.verify(segment);
  }
  return {};
}

}  // namespace skippr
