#include "wal/shared/blobs.h"

#include <future>
#include <utility>

#include <fmt/format.h>
#include <zstd.h>

#include "base/checksum.h"
#include "base/error.h"
#include "io/compression.h"
#include "io/thread_pool.h"

namespace skippr {
namespace {

constexpr int kReaders = 16;

std::string part_name(const Blob& blob, int part) { return fmt::format("{}.{}", blob.name, part); }

std::string compress(std::string_view content) {
  std::string packed(ZSTD_compressBound(content.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

/// Nothing if it is damaged.
std::optional<std::string> unpack(std::string_view packed, const Blob& blob) try {
  std::optional<std::string> content = decompress(packed, Compression::kZstd, blob.bytes);
  if (content && Checksum::of(*content) != blob.checksum) return std::nullopt;
  return content;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Blob put_blob(SwapStore& store, std::string name, std::string_view content) {
  Blob blob{std::move(name), 0, std::ssize(content), Checksum::of(content)};
  const std::string packed = compress(content);
  // One after the other, so that find_blob() can stop at the first that is missing.
  for (std::size_t done = 0; done < packed.size(); done += store.max_bytes()) {
    store.put(part_name(blob, blob.parts++),
              std::string_view(packed).substr(done, store.max_bytes()));
  }
  return blob;
}

std::optional<std::vector<std::string>> read_blobs(SwapStore& store, std::span<const Blob> blobs) {
  if (blobs.empty()) return std::vector<std::string>();
  ThreadPool pool(kReaders);
  std::vector<std::future<std::optional<SwapStore::Value>>> parts;
  for (const Blob& blob : blobs) {
    for (int part = 0; part < blob.parts; ++part) {
      parts.push_back(
          pool.submit([&store, name = part_name(blob, part)] { return store.read(name); }));
    }
  }
  std::vector<std::string> contents;
  for (auto next = parts.begin(); const Blob& blob : blobs) {
    std::string packed;
    for (int part = 0; part < blob.parts; ++part) {
      const auto value = next++->get();
      if (!value) return std::nullopt;
      packed += value->content;
    }
    auto content = unpack(packed, blob);
    if (!content) throw_damaged(store, part_name(blob, 0));
    contents.push_back(*std::move(content));
  }
  return contents;
}

Blob find_blob(SwapStore& store, std::string name) {
  Blob blob{std::move(name)};
  while (store.read(part_name(blob, blob.parts))) ++blob.parts;
  return blob;
}

void remove_blob(SwapStore& store, const Blob& blob) {
  for (int part = 0; part < blob.parts; ++part) store.remove(part_name(blob, part));
}

void throw_damaged(const SwapStore& store, const std::string& name) {
  throw Error(ErrorKind::kCorruptState,
              fmt::format("the journal is damaged at {}", store.name_of(name)),
              "Restore all of the pipeline's journal from a backup.");
}

}  // namespace skippr
