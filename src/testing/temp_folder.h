#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

#include "base/random.h"

namespace skippr::testing {

/// A new, empty folder that is removed with everything in it.
class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directories(path_); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code best_effort;
    std::filesystem::remove_all(path_, best_effort);
  }

  const std::filesystem::path& path() const { return path_; }

  /// Creates or replaces a file below the folder and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
    return file;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("skippr-test-" + random_uuid());
};

}  // namespace skippr::testing
