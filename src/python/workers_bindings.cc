#include <memory>
#include <string>

#include <nanobind/stl/string.h>

#include "engine/distributed/task.h"
#include "engine/distributed/workers.h"
#include "python/bindings.h"
#include "python/engine_call.h"

namespace skippr::python {
namespace {

namespace nb = nanobind;

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// A ticket with its task or None, or else None.
nb::object next_order(Workers& workers) {
  std::optional<Workers::Order> order;
  without_gil([&] { order = workers.next_order(); });
  if (!order) return nb::none();
  return nb::make_tuple(order->ticket,
                        order->task ? nb::object(bytes_of(*order->task)) : nb::none());
}

nb::bytes run(const nb::bytes& task) {
  LogRelay silent;
  std::stop_source stop;
  return bytes_of(call_engine(silent, stop, [&stop, message = string_of(task)] {
    return run_task(message, stop.get_token());
  }));
}

}  // namespace

void bind_workers(nb::module_& module) {
  nb::class_<Workers>(module, "Workers")
      .def(nb::init<int, std::int64_t>())
      .def("next_order", next_order)
      .def("finish", [](Workers& workers, Workers::Ticket ticket,
                        const nb::bytes& outcome) { workers.finish(ticket, string_of(outcome)); })
      .def("fail",
           [](Workers& workers, Workers::Ticket ticket, std::string message, std::string hint) {
             workers.finish(ticket, std::unexpected(Error(ErrorKind::kRetryable, std::move(message),
                                                          std::move(hint))));
           })
      .def("close", &Workers::close);
  module.def("run_task", run);
}

}  // namespace skippr::python
