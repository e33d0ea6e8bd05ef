// Content of any size in a SwapStore: compressed, and cut into values that never change.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wal/shared/swap_store.h"

namespace skippr {

struct Blob {
  std::string name;
  int parts = 0;
  // Of the content.
  std::int64_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// `name` must never have been used.
Blob put_blob(SwapStore& store, std::string name, std::string_view content);

/// Their contents, or nothing if one is missing. Throws kCorruptState if one is damaged.
std::optional<std::vector<std::string>> read_blobs(SwapStore& store, std::span<const Blob> blobs);

/// As much as has been put under `name`, to remove it.
Blob find_blob(SwapStore& store, std::string name);

void remove_blob(SwapStore& store, const Blob& blob);

/// The error for a value of the journal that is not as it was written.
[[noreturn]] void throw_damaged(const SwapStore& store, const std::string& name);

}  // namespace skippr
