#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "connector/stream_source.h"
#include "simulation/model.h"

namespace skippr::simulation {

/// Is told how many messages the engine has called durable.
using Acknowledgement = std::function<void(std::size_t)>;

/// A source of records that sends one message at a time to the table `t`, from where the engine
/// says that it left off, and waits for each to be acknowledged. `messages` must outlive it.
std::unique_ptr<StreamSource> make_sender(const std::vector<Records>& messages,
                                          Acknowledgement on_acknowledged);

}  // namespace skippr::simulation
