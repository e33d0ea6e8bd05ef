#include "parquet/pages/compressor.h"

#include <new>
#include <utility>

#define ZSTD_STATIC_LINKING_ONLY  // For a parameter of the pinned version.
#include <zstd.h>

namespace skippr::pages {
namespace {

/// How far a hasty search steps between two tries, and the size of its table.
constexpr int kHastyStep = 1024;
constexpr int kHastyTableBits = 8;

}  // namespace

void Compressor::Free::operator()(ZSTD_CCtx* context) const { ZSTD_freeCCtx(context); }

Compressor::Context Compressor::borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return Context(ZSTD_createCCtx());
  Context context = std::move(idle_.back());
  idle_.pop_back();
  return context;
}

std::string Compressor::compress(std::string_view bytes, Effort effort) {
  Context context = borrow();
  if (!context) throw std::bad_alloc();
  const auto set = [&](ZSTD_cParameter key, int value) {
    ZSTD_CCtx_setParameter(context.get(), key, value);
  };
  set(ZSTD_c_compressionLevel, 1);
  set(ZSTD_c_targetLength, effort == Effort::kHasty ? kHastyStep : 0);
  set(ZSTD_c_hashLog, effort == Effort::kHasty ? kHastyTableBits : 0);
  set(ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  set(ZSTD_c_checksumFlag, 1);  // See parquet/footer.h.

  const std::size_t room = ZSTD_compressBound(bytes.size());
  const auto buffer = std::make_unique_for_overwrite<char[]>(room);  // NOLINT(*-c-arrays)
  const std::size_t size =
      ZSTD_compress2(context.get(), buffer.get(), room, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // With that much room, nothing else fails.

  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(context));
  return {buffer.get(), size};
}

}  // namespace skippr::pages
