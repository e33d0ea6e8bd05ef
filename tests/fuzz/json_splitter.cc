// The input is a JSON file, however broken.

#include "support/fuzz.h"
#include "support/transcript.h"

namespace skippr::fuzz {

void check_input(std::string_view input) {
  require_cuts_not_to_matter(input, {.format = "json", .encoding = "UTF-8"}, "file",
                             {.max_nesting = 6});
}

}  // namespace skippr::fuzz
