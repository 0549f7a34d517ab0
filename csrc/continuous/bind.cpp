#include <pybind11/complex.h>

#include "bindings.hpp"
#include "continuous/cuda/arguments.h"
#include "continuous/problem.hpp"
#include "continuous/sampled/plan.hpp"
#include "continuous/spectra/plan.hpp"

namespace ptwt {

static void bind_sampled(py::module_& module) {
  using sampled::Wavelet, sampled::LowPass;
  const auto wavelet_of = [](const std::vector<std::complex<double>>& polynomial, double decay,
                             double bandwidth, int order, double half_turns, double lower,
                             double upper) {
    const int terms = static_cast<int>(polynomial.size());
    if (terms > sampled::kMostTerms) throw std::invalid_argument("the wavelet's order is too high");
    Wavelet wavelet{{}, terms, decay, bandwidth, order, half_turns, lower, upper};
    for (int i = 0; i < terms; ++i) {
      wavelet.polynomial[i] = {polynomial[i].real(), polynomial[i].imag()};
    }
    return wavelet;
  };
  py::class_<Wavelet>(module, "SampledWavelet")
      .def(py::init(wavelet_of), "polynomial"_a, py::kw_only(), "decay"_a = 0, "bandwidth"_a = 0,
           "order"_a = 0, "half_turns"_a = 0, "lower"_a, "upper"_a);
  py::class_<LowPass>(module, "SampledLowPass").def(py::init<double, double, double, int, int>());
  py::class_<sampled::Arguments>(module, "SampledArguments")
      .def(py::init([](int64 scales, int64 stride, int64 reach, double largest_scale,
                       bool is_complex, bool is_slope, const Wavelet& wavelet, LowPass low_pass) {
        return sampled::Arguments{{},         0,        scales,  stride,  reach, largest_scale,
                                  is_complex, is_slope, wavelet, low_pass};
      }));
  module.def("plan_sampled_on_gpu", &sampled::plan_on_gpu, "scalar"_a, "arguments"_a, "limits"_a);
  module.def(
      "plan_sampled_on_cpu",
      [](ScalarType scalar, const sampled::Arguments& arguments, const std::string&) {
        return sampled::plan_on_cpu(scalar, arguments);
      },
      "scalar"_a, "arguments"_a, "instruction_set"_a);
}

void bind_continuous(py::module_& module) {
  using namespace bank;
  py::enum_<Ending>(module, "BankEnding")
      .value("coef", Ending::kCoefficient)
      .value("abs", Ending::kMagnitude)
      .value("power", Ending::kPower)
      .value("direction", Ending::kDirection)
      .value("abs_gradient", Ending::kMagnitudeGradient)
      .value("power_gradient", Ending::kPowerGradient)
      .value("inner_product", Ending::kInnerProduct);
  py::class_<bank::Operand>(module, "BankOperand")
      .def(py::init<ScalarType, bool, int64, int64, int64, int64, int64, int64>());
  py::class_<Group>(module, "BankGroup").def(py::init<int, int, int, int, int, bool, int64>());
  py::class_<BankProblem>(module, "BankProblem")
      .def(py::init<bool, bool, Ending, int64, int64, int64, int64, bool, bank::Operand,
                    bank::Operand, bank::Operand, std::vector<Group>, bool>());
  module.def("plan_bank_on_cpu", &plan_on_cpu, "problem"_a, "instruction_set"_a);
  module.def("plan_bank_on_gpu", &plan_on_gpu, "problem"_a, "limits"_a);
  py::class_<DeviceFilters>(module, "DeviceFilters").def(py::init<int, int64, bool, bool, bool>());
  module.def("plan_spectra", &plan_spectra, "real"_a, "bank"_a, "groups"_a, "limits"_a);
  module.def("vector_bytes", &bank::vector_bytes, "instruction_set"_a);
  module.def("largest_short_window", &largest_short_size, "real_bytes"_a);
  module.def("inner_window", &inner_size, "size"_a, "real_bytes"_a);
  bind_sampled(module);
}

}  // namespace ptwt
