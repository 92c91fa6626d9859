// A plan, with an array library's functions for what it needs.
#pragma once

#include "views.hpp"

namespace einloom::python {

class Runner {
 public:
  struct Memory {
    nb::object result;
    nb::object workspace;
  };

  struct Factors {
    Scalar alpha;
    Scalar beta;
  };

  struct Extras {
    nb::handle progress = Py_None;
    RunOptions run = {};
    nb::handle on_exponent = Py_None;
  };

  // `like` is an operand. Without a shape, each call brings its own output.
  Runner(NetworkPlan plan, nb::handle framework, nb::handle like, int device, nb::handle shape,
         nb::handle dtype);

  const NetworkPlan& plan() const { return plan_; }
  Memory allocate(nb::handle out) const;
  nb::object run(const Views& views, const Memory& memory, Extras extras,
                 const std::optional<Factors>& factors = std::nullopt) const;

 private:
  void* address_of(nb::handle array) const;

  NetworkPlan plan_;
  bool is_brief_;
  nb::object new_result_;
  nb::object new_workspace_;
  nb::object address_of_;
  nb::object current_stream_;
  nb::object finish_;
};

}  // namespace einloom::python
