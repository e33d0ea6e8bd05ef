#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;

namespace skippr {

/// A running XXH3-64. The digest does not depend on how the bytes were divided among updates.
class Checksum {
 public:
  Checksum();
  Checksum(const Checksum& other);
  Checksum& operator=(const Checksum&) = delete;

  void update(std::string_view bytes);

  /// The digest of everything so far; more may follow.
  std::uint64_t digest() const;

  static std::uint64_t of(std::string_view bytes);

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace skippr
