#include "launch/kernel_spec.hpp"

#include "support/text.hpp"

namespace einloom::detail {

std::string KernelSpec::name() const {
  std::string text = concat(header, ' ', entry);
  for (const Argument& argument : arguments) {
    append_all(text, ' ', argument.name, '=', argument.value);
  }
  return text;
}

std::string KernelSpec::source() const {
  std::string text = concat("#define EINLOOM_ENTRY_", entry,
                            is_specialized() ? "\n#define EINLOOM_SPECIALIZED" : "",
                            has_open_sizes ? "\n#define EINLOOM_OPEN_SIZES" : "",
                            "\nnamespace einloom::kernels::spec {\n");
  for (const Argument& argument : arguments) {
    append_all(text, "constexpr unsigned ", argument.name, " = ", argument.value, ";\n");
  }
  // By its words, so that a new field needs no printer. Most of a layout is trailing zeros.
  if (is_specialized()) {
    std::size_t used = constant_layout.size();
    while (used > 0 && constant_layout[used - 1] == 0) {
      --used;
    }
    append_all(text, "constexpr struct { unsigned words[", constant_layout.size(),
               "]; } layout = {{");
    for (std::size_t i = 0; i < used; ++i) {
      append_all(text, constant_layout[i], "U,");
    }
    text += "}};\n";
  }
  return concat(text, "}\n#include \"", header, "\"\n");
}

}  // namespace einloom::detail
