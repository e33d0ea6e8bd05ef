#pragma once

#include <stop_token>
#include <string>
#include <string_view>

namespace skippr {

/// Does a task of a run's Workers, and returns its outcome, failures included. It takes no lease
/// and never touches the journal: its segments have names of their own, and count only if the
/// driver commits them. So a task may run twice, or be cut off, at no cost but orphan files.
std::string run_task(std::string_view task, const std::stop_token& stop);

}  // namespace skippr
