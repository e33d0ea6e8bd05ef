#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "config/options.h"
#include "connector/sink.h"

namespace skippr {

/// For `doctor`: one each for `athena_workgroup_name` and `athena_results_s3_bucket`, if set.
std::vector<Sink::Check> athena_checks(const Options& options, const std::string& region,
                                       const std::stop_token& stop);

}  // namespace skippr
