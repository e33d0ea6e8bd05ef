#pragma once

#include "cli/invocation.h"

namespace skippr::cli {

struct VerifyFlags {
  bool accept = false;
  bool source = false;
  bool repair = false;
};

/// Returns whether it found no discrepancy in any pipeline.
bool run_verify(Invocation& invocation, bool as_json, VerifyFlags flags);

}  // namespace skippr::cli
