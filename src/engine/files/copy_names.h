// What the name of a file says about the one that it may be a copy of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skippr {

/// The key, less what compressing or copying adds to the names of its file and of any archive
/// around that. So `in/a (1).csv.gz` gives `in/a.csv`.
std::string original_name(std::string_view key);

/// The original_name() of each place where unpacking would put a member: beside its archive, or in
/// a folder that is named after that. There are none for a stored file.
std::vector<std::string> unpacked_names(std::string_view key);

}  // namespace skippr
