#pragma once

#include <string>
#include <string_view>

#include "io/disk.h"

namespace skippr::testing {

class StringOutput final : public FileWriter {
 public:
  explicit StringOutput(std::string& bytes) : bytes_(bytes) {}
  void append(std::string_view bytes) override { bytes_ += bytes; }
  void finish() override {}

 private:
  std::string& bytes_;
};

}  // namespace skippr::testing
