#pragma once

#include "cli/console.h"
#include "engine/inspect/survey/survey.h"

namespace skippr::cli {

/// Shows each table with its files and its keys, and then what a sync would refuse.
void print_survey(Console& console, const Survey& survey);

}  // namespace skippr::cli
