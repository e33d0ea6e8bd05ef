// What would keep a trial from repeating, or make it slow.

#include <chrono>
#include <span>
#include <stop_token>

#include "simulation/machine/machine.h"
#include "simulation/seams/seam.h"

namespace skippr::simulation {

using Time = std::chrono::system_clock::time_point;

SKIPPR_SEAM(getentropy, "getentropy", (char* bytes, std::size_t size)->int);
SKIPPR_SEAM(now, "_ZNSt6chrono3_V212system_clock3nowEv", ()->Time);
SKIPPR_SEAM(sleep,
            "_ZN6skippr20sleep_unless_stoppedENSt6chrono8duration"
            "IlSt5ratioILl1ELl1000000000EEEERKSt10stop_token",
            (std::chrono::nanoseconds time, const std::stop_token& stop)->bool);

int simulated_getentropy(char* bytes, std::size_t size) {
  Machine* machine = Machine::current();
  if (machine == nullptr) return real_getentropy(bytes, size);
  for (char& byte : std::span(bytes, size)) byte = static_cast<char>(machine->random_bits());
  return 0;
}

Time simulated_now() {
  Machine* machine = Machine::current();
  return machine != nullptr ? Time(std::chrono::milliseconds(machine->now_ms())) : real_now();
}

/// A sleep that nobody can end is only a pause between tries.
bool simulated_sleep(std::chrono::nanoseconds time, const std::stop_token& stop) {
  return !stop.stop_possible() || real_sleep(time, stop);
}

}  // namespace skippr::simulation
