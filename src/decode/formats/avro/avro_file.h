#pragma once

#include <memory>
#include <string_view>

#include "decode/input/file_reader.h"

namespace skippr {

bool is_avro(std::string_view head);

std::unique_ptr<FileReader> open_avro_file(const InputFile& input);

}  // namespace skippr
