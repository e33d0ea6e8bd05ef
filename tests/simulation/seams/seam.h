#pragma once

/// Declares `real_NAME`, which the engine means to call, and `simulated_NAME`, which it gets in its
/// place. CMakeLists.txt must list `symbol` for the linker to wrap.
#define SKIPPR_SEAM(name, symbol, ...)                \
  auto real_##name __VA_ARGS__ asm("__real_" symbol); \
  auto simulated_##name __VA_ARGS__ asm("__wrap_" symbol)
