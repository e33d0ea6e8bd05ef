#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decode/input/file_reader.h"
#include "io/zip.h"

namespace skippr {

/// Whether the archive is an Excel workbook, and no plain zip file.
bool is_workbook(const ZipArchive& archive);

/// The names of the worksheets that have any value, in their order.
std::vector<std::string> list_sheets(const ZipArchive& archive);

/// Reads InputFile::sheet. If that is empty it reads ReadOptions::sheet, or else the only one.
std::unique_ptr<FileReader> open_sheet(const InputFile& input);

}  // namespace skippr
