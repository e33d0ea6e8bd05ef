#include "base/version.h"

namespace skippr {

std::string_view version() { return SKIPPR_VERSION; }

}  // namespace skippr
