// Has workers read files back against their checksums, so that their bytes need not pass through
// the driver that is about to link or copy them.
#pragma once

#include <span>
#include <string_view>

#include "connector/remote/remote_encoder.h"

namespace skippr {

/// Throws as WalFolder::verify() does.
void verify_elsewhere(std::span<const Segment> segments, RemoteEncoder& remote_encoder);

/// Throws kRetryable if a file that the jobs have left is damaged.
void verify_staged_files(std::span<const EncodedFiles> results, RemoteEncoder& remote_encoder);

/// A worker's part of those: a job of EncodeFor::kCheck.
EncodedFiles verify_for_driver(std::string_view job, const WalFolder& folder,
                               const std::stop_token& stop);

}  // namespace skippr
