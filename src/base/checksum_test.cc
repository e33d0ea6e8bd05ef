#include "base/checksum.h"

#include <string>

#include <gtest/gtest.h>

namespace skippr {
namespace {

TEST(Checksum, DoesNotDependOnHowTheBytesAreCut) {
  std::string bytes;
  for (int number = 0; number < 5000; ++number) bytes += std::to_string(number);
  for (const std::size_t step : {1, 63, 256, 1025, 50'000}) {
    Checksum checksum;
    for (std::size_t at = 0; at < bytes.size(); at += step) checksum.update(bytes.substr(at, step));
    EXPECT_EQ(checksum.digest(), Checksum::of(bytes)) << step;
  }
}

}  // namespace
}  // namespace skippr
