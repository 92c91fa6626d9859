// The vocabulary. Where NVIDIA's libraries have the same enum, the numbers are theirs.
#pragma once

#include <cstdint>

#include "einloom/enum_table.hpp"

namespace einloom {

/// C64 and C128 are pairs of F32 and of F64, the real part first. A Bool is one byte, and true
/// unless that is 0.
enum class DataType : std::uint32_t {
  F32 = 0,
  F64 = 1,
  F16 = 2,
  C64 = 4,
  C128 = 5,
  BF16 = 14,
  I8 = 3,
  U8 = 8,
  I16 = 20,
  U16 = 22,
  I32 = 10,
  U32 = 12,
  I64 = 24,
  U64 = 26,
  Bool = 63,  // CUDA has no such type
};

/// What kind of failure an Error reports.
enum class Status : std::uint32_t {
  AllocFailed = 3,
  InvalidValue = 7,
  ArchMismatch = 8,
  ExecutionFailed = 13,  // the data has no factorization, or none was found
  InternalError = 14,
  NotSupported = 15,
  CudaError = 18,
  InsufficientWorkspace = 19,
  IoError = 21,
};

enum class Backend : std::uint32_t { Cpu = 0, Cuda = 1 };

/// Unary operators apply to an input's elements as they are read. The last four are binary; Max and
/// Min give NaN if either argument is NaN. Complex numbers take Identity, Conjugate, Negate, Add
/// and Multiply.
enum class Operator : std::uint32_t {
  Identity = 1,
  Sqrt = 2,
  Relu = 8,
  Conjugate = 9,
  Reciprocal = 10,
  Sigmoid = 11,  // 1 / (1 + exp(-x))
  Tanh = 12,
  Exp = 22,
  Log = 23,
  Abs = 24,
  Negate = 25,
  Sin = 26,
  Cos = 27,
  Tan = 28,
  Sinh = 29,
  Cosh = 30,
  Asin = 31,
  Acos = 32,
  Atan = 33,
  Asinh = 34,
  Acosh = 35,
  Atanh = 36,
  Ceil = 37,
  Floor = 38,
  Mish = 39,      // x * tanh(soft_plus(x))
  Swish = 40,     // x * sigmoid(x)
  SoftPlus = 41,  // log(exp(x) + 1)
  SoftSign = 42,  // x / (abs(x) + 1)
  Add = 3,
  Multiply = 5,
  Max = 6,
  Min = 7,
};

enum class PlanPreferenceAttribute : std::uint32_t {
  AutotuneMode = 0,
  CacheMode = 1,
  IncrementalCount = 2,
  Algorithm = 3,
  KernelRank = 4,
  JitMode = 5,
  GpuArch = 6,
};

/// Incremental times candidate kernels on the plan's own executions, then keeps the fastest.
enum class AutotuneMode : std::uint32_t { None = 0, Incremental = 1 };

/// Pedantic reuses the plan of an equal operation, preference and workspace limit.
enum class CacheMode : std::uint32_t { None = 0, Pedantic = 1 };

/// Gett works on the operands as they lie. Tgett first permutes one input into the workspace, and
/// Ttgt both inputs, the output or all three. DefaultPatient is Default with a longer search for
/// the kernel.
enum class Algorithm : std::int32_t {
  Default = -1,
  Ttgt = -2,
  Tgett = -3,
  Gett = -4,
  DefaultPatient = -6,
};

/// None never calls a compiler. Default compiles a kernel for the plan's exact layout.
enum class JitMode : std::uint32_t { None = 0, Default = 1 };

enum class PlanAttribute : std::uint32_t { RequiredWorkspace = 0 };

enum class WorkspacePreference : std::uint32_t { Min = 1, Default = 2, Max = 3 };

/// How the order of a network's contractions is found; see docs/networks.md.
enum class PathSearch : std::uint32_t {
  Auto = 0,
  Greedy = 1,
  Optimal = 2,
  Thorough = 3,
  LeftToRight = 4,
};

enum class FactorMethod : std::uint32_t { Qr = 0, Svd = 1, Eigh = 2 };

enum class Factor : std::uint32_t { Left = 0, Values = 1, Right = 2 };

/// The factor that is multiplied by the values. Both each get their square roots.
enum class Absorb : std::uint32_t { None = 0, Left = 1, Right = 2, Both = 3 };

enum class TensorMapInterleave : std::uint32_t { None = 0, Bytes16 = 1, Bytes32 = 2 };

/// Ftz flushes subnormals to zero. The last three pack 4- or 6-bit values, and need sm_100.
enum class TensorMapType : std::uint32_t {
  U8 = 0,
  U16 = 1,
  U32 = 2,
  I32 = 3,
  U64 = 4,
  I64 = 5,
  F16 = 6,
  F32 = 7,
  F64 = 8,
  BF16 = 9,
  F32Ftz = 10,
  Tf32 = 11,
  Tf32Ftz = 12,
  U4Align8 = 13,
  U4Align16 = 14,
  U6Align16 = 15,
};

/// The last three need sm_100.
enum class TensorMapSwizzle : std::uint32_t {
  None = 0,
  Bytes32 = 1,
  Bytes64 = 2,
  Bytes128 = 3,
  Bytes128Atom32 = 4,
  Bytes128Atom32Flip8 = 5,
  Bytes128Atom64 = 6,
};

/// The unit in which L2 fetches from memory.
enum class TensorMapL2Promotion : std::uint32_t {
  None = 0,
  Bytes64 = 1,
  Bytes128 = 2,
  Bytes256 = 3,
};

/// What a load gives for positions outside the tensor.
enum class TensorMapFill : std::uint32_t {
  Zero = 0,
  Nan = 1,
};

/// Which arithmetic a plan may use. The two emulated modes combine with each other, and the last
/// value is a flag on any mode.
enum class MathMode : std::uint32_t {
  Default = 0,
  TensorOp = 1,
  Pedantic = 2,
  Tf32TensorOp = 3,
  Fp32EmulatedBf16x9 = 4,
  Fp64EmulatedFixedPoint = 8,
  DisallowReducedPrecisionReduction = 16,
};

/// Performant uses the method that a math mode permits where it is predicted to be faster, and
/// Eager wherever it applies. Default means Performant.
enum class EmulationStrategy : std::uint32_t { Default = 0, Performant = 1, Eager = 2 };

/// Deterministic: the same problem, math mode, workspace limit, device model and release give the
/// same bits.
enum class DeterministicMode : std::uint32_t { Deterministic = 1, AllowNonDeterministic = 2 };

/// Each level includes those before it. Error: whatever is thrown. Warning: what costs speed but
/// does not fail. Info: plans, compilations and the results of tuning. Trace: every execution.
enum class LogLevel : std::uint32_t { Off = 0, Error = 1, Warning = 2, Info = 3, Trace = 4 };

namespace detail {
[[noreturn]] EINLOOM_API void refuse_combination(MathMode left, MathMode right);
}

/// Throws Error for modes that do not combine, whose numbers could otherwise add up to a third.
constexpr MathMode operator|(MathMode left, MathMode right) {
  constexpr auto kFlag = static_cast<std::uint32_t>(MathMode::DisallowReducedPrecisionReduction);
  constexpr auto kEmulated = static_cast<std::uint32_t>(MathMode::Fp32EmulatedBf16x9) |
                             static_cast<std::uint32_t>(MathMode::Fp64EmulatedFixedPoint);
  const auto first = static_cast<std::uint32_t>(left) & ~kFlag;
  const auto second = static_cast<std::uint32_t>(right) & ~kFlag;
  if (first != 0 && second != 0 && first != second && ((first | second) & ~kEmulated) != 0) {
    detail::refuse_combination(left, right);
  }
  return static_cast<MathMode>(static_cast<std::uint32_t>(left) |
                               static_cast<std::uint32_t>(right));
}

#define EINLOOM_ENUM_TABLE(Enum, ...)                      \
  template <>                                              \
  struct EnumTable<Enum> {                                 \
    using E = Enum;                                        \
    static constexpr std::string_view kName = #Enum;       \
    static constexpr EnumEntry kEntries[] = {__VA_ARGS__}; \
  }

EINLOOM_ENUM_TABLE(DataType, {E::F32, "f32"}, {E::F64, "f64"}, {E::F16, "f16"}, {E::C64, "c64"},
                   {E::C128, "c128"}, {E::BF16, "bf16"}, {E::I8, "i8"}, {E::U8, "u8"},
                   {E::I16, "i16"}, {E::U16, "u16"}, {E::I32, "i32"}, {E::U32, "u32"},
                   {E::I64, "i64"}, {E::U64, "u64"}, {E::Bool, "bool"});
EINLOOM_ENUM_TABLE(Status, {E::AllocFailed, "alloc_failed"}, {E::InvalidValue, "invalid_value"},
                   {E::ArchMismatch, "arch_mismatch"}, {E::ExecutionFailed, "execution_failed"},
                   {E::InternalError, "internal_error"}, {E::NotSupported, "not_supported"},
                   {E::CudaError, "cuda_error"},
                   {E::InsufficientWorkspace, "insufficient_workspace"}, {E::IoError, "io_error"});
EINLOOM_ENUM_TABLE(Backend, {E::Cpu, "cpu"}, {E::Cuda, "cuda"});
EINLOOM_ENUM_TABLE(Operator, {E::Identity, "identity"}, {E::Sqrt, "sqrt"}, {E::Relu, "relu"},
                   {E::Conjugate, "conjugate"}, {E::Reciprocal, "reciprocal"},
                   {E::Sigmoid, "sigmoid"}, {E::Tanh, "tanh"}, {E::Exp, "exp"}, {E::Log, "log"},
                   {E::Abs, "abs"}, {E::Negate, "negate"}, {E::Sin, "sin"}, {E::Cos, "cos"},
                   {E::Tan, "tan"}, {E::Sinh, "sinh"}, {E::Cosh, "cosh"}, {E::Asin, "asin"},
                   {E::Acos, "acos"}, {E::Atan, "atan"}, {E::Asinh, "asinh"}, {E::Acosh, "acosh"},
                   {E::Atanh, "atanh"}, {E::Ceil, "ceil"}, {E::Floor, "floor"}, {E::Mish, "mish"},
                   {E::Swish, "swish"}, {E::SoftPlus, "soft_plus"}, {E::SoftSign, "soft_sign"},
                   {E::Add, "add"}, {E::Multiply, "multiply"}, {E::Max, "max"}, {E::Min, "min"});
EINLOOM_ENUM_TABLE(PlanPreferenceAttribute, {E::AutotuneMode, "autotune_mode"},
                   {E::CacheMode, "cache_mode"}, {E::IncrementalCount, "incremental_count"},
                   {E::Algorithm, "algorithm"}, {E::KernelRank, "kernel_rank"},
                   {E::JitMode, "jit_mode"}, {E::GpuArch, "gpu_arch"});
EINLOOM_ENUM_TABLE(AutotuneMode, {E::None, "none"}, {E::Incremental, "incremental"});
EINLOOM_ENUM_TABLE(CacheMode, {E::None, "none"}, {E::Pedantic, "pedantic"});
EINLOOM_ENUM_TABLE(Algorithm, {E::Default, "default"}, {E::Ttgt, "ttgt"}, {E::Tgett, "tgett"},
                   {E::Gett, "gett"}, {E::DefaultPatient, "default_patient"});
EINLOOM_ENUM_TABLE(JitMode, {E::None, "none"}, {E::Default, "default"});
EINLOOM_ENUM_TABLE(PlanAttribute, {E::RequiredWorkspace, "required_workspace"});
EINLOOM_ENUM_TABLE(WorkspacePreference, {E::Min, "min"}, {E::Default, "default"}, {E::Max, "max"});
EINLOOM_ENUM_TABLE(PathSearch, {E::Auto, "auto"}, {E::Greedy, "greedy"}, {E::Optimal, "optimal"},
                   {E::Thorough, "thorough"}, {E::LeftToRight, "left_to_right"});
EINLOOM_ENUM_TABLE(FactorMethod, {E::Qr, "qr"}, {E::Svd, "svd"}, {E::Eigh, "eigh"});
EINLOOM_ENUM_TABLE(Factor, {E::Left, "left"}, {E::Values, "values"}, {E::Right, "right"});
EINLOOM_ENUM_TABLE(Absorb, {E::None, "none"}, {E::Left, "left"}, {E::Right, "right"},
                   {E::Both, "both"});
EINLOOM_ENUM_TABLE(TensorMapInterleave, {E::None, "none"}, {E::Bytes16, "bytes16"},
                   {E::Bytes32, "bytes32"});
EINLOOM_ENUM_TABLE(TensorMapType, {E::U8, "u8"}, {E::U16, "u16"}, {E::U32, "u32"}, {E::I32, "i32"},
                   {E::U64, "u64"}, {E::I64, "i64"}, {E::F16, "f16"}, {E::F32, "f32"},
                   {E::F64, "f64"}, {E::BF16, "bf16"}, {E::F32Ftz, "f32_ftz"}, {E::Tf32, "tf32"},
                   {E::Tf32Ftz, "tf32_ftz"}, {E::U4Align8, "u4_align8"},
                   {E::U4Align16, "u4_align16"}, {E::U6Align16, "u6_align16"});
EINLOOM_ENUM_TABLE(TensorMapSwizzle, {E::None, "none"}, {E::Bytes32, "bytes32"},
                   {E::Bytes64, "bytes64"}, {E::Bytes128, "bytes128"},
                   {E::Bytes128Atom32, "bytes128_atom32"},
                   {E::Bytes128Atom32Flip8, "bytes128_atom32_flip8"},
                   {E::Bytes128Atom64, "bytes128_atom64"});
EINLOOM_ENUM_TABLE(TensorMapL2Promotion, {E::None, "none"}, {E::Bytes64, "bytes64"},
                   {E::Bytes128, "bytes128"}, {E::Bytes256, "bytes256"});
EINLOOM_ENUM_TABLE(TensorMapFill, {E::Zero, "zero"}, {E::Nan, "nan"});
EINLOOM_ENUM_TABLE(MathMode, {E::Default, "default"}, {E::TensorOp, "tensor_op"},
                   {E::Pedantic, "pedantic"}, {E::Tf32TensorOp, "tf32_tensor_op"},
                   {E::Fp32EmulatedBf16x9, "fp32_emulated_bf16x9"},
                   {E::Fp64EmulatedFixedPoint, "fp64_emulated_fixed_point", 4},
                   {E::DisallowReducedPrecisionReduction, "disallow_reduced_precision_reduction",
                    15});
EINLOOM_ENUM_TABLE(EmulationStrategy, {E::Default, "default"}, {E::Performant, "performant"},
                   {E::Eager, "eager"});
EINLOOM_ENUM_TABLE(DeterministicMode, {E::Deterministic, "deterministic"},
                   {E::AllowNonDeterministic, "allow_non_deterministic"});
EINLOOM_ENUM_TABLE(LogLevel, {E::Off, "off"}, {E::Error, "error"}, {E::Warning, "warning"},
                   {E::Info, "info"}, {E::Trace, "trace"});

#undef EINLOOM_ENUM_TABLE

}  // namespace einloom
