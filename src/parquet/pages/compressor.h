#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

struct ZSTD_CCtx_s;

namespace skippr::pages {

enum class Effort : std::uint8_t {
  kUsual,  ///< zstd's level 1.
  kHasty,  ///< It hardly looks for repeats, and is two or three times as fast.
};

/// Compresses with zstd, on any number of threads at once.
class Compressor {
 public:
  std::string compress(std::string_view bytes, Effort effort);

 private:
  struct Free {
    void operator()(ZSTD_CCtx_s* context) const;
  };
  using Context = std::unique_ptr<ZSTD_CCtx_s, Free>;

  Context borrow();

  std::mutex mutex_;
  std::vector<Context> idle_;
};

}  // namespace skippr::pages
