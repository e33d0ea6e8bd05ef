#pragma once

#include "decode/input/file_reader.h"

namespace skippr {

/// The FileReader for JSON and CSV, compressed or not.
std::unique_ptr<FileReader> open_text_reader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                             const std::string& name, const ReadOptions& options,
                                             const Limits& limits);

}  // namespace skippr
