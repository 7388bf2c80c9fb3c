#include "prim/backends/compiler/cpu/jit.h"

#include "prim/ir/error.h"

#ifndef PRIM_LLVM_LIBRARY

namespace prim::compiler {

std::string llvm_obstacle() { return "this build has no LLVM; install LLVM 18 or newer and build again"; }

std::shared_ptr<const void> compile_llvm(const std::string& /*text*/, Isa /*isa*/) {
  fail("{}", llvm_obstacle());
}

}  // namespace prim::compiler

#else

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>

#include <array>
#include <atomic>

#include "prim/backends/compiler/shared_library.h"

#define LLVM(name) PRIM_FROM(library(), LLVM##name)

namespace prim::compiler {
namespace {

#ifdef __x86_64__
constexpr auto architecture = "X86";
constexpr std::array processors{"core2", "x86-64-v3", "x86-64-v4"};
#else
constexpr auto architecture = "AArch64";
constexpr std::array processors{"generic"};
#endif

const SharedLibrary& library() {
  static const SharedLibrary loaded(PRIM_LLVM_LIBRARY);
  return loaded;
}

template <class T>
auto owned(T* handle, void (*dispose)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(handle, dispose);
}

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  fail("LLVM could not load a kernel: {}",
       owned(LLVM(GetErrorMessage)(error), LLVM(DisposeErrorMessage)).get());
}

void check(LLVMBool failed, char* const& message) {
  if (failed != 0) throw InternalError(fmt::format("LLVM refused a kernel: {}", message));
}

// Never disposed of, since kernels may be in use until the process ends.
LLVMOrcLLJITRef jit() {
  static LLVMOrcOpaqueLLJIT* const made = [] {
    for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"})
      library().find<void()>(fmt::format("LLVMInitialize{}{}", architecture, part).c_str())();
    LLVMOrcLLJITRef fresh = nullptr;
    check(LLVM(OrcCreateLLJIT)(&fresh, nullptr));
    return fresh;
  }();
  return made;
}

auto machine_for(Isa isa) {
  const char* triple = LLVM(OrcLLJITGetTripleString)(jit());
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  check(LLVM(GetTargetFromTriple)(triple, &target, &message), message);
  return owned(LLVM(CreateTargetMachine)(target, triple, processors.at(static_cast<size_t>(isa)), "",
                                         LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall),
               LLVM(DisposeTargetMachine));
}

LLVMMemoryBufferRef object_file(const std::string& text, const std::string& name, Isa isa) {
  // A machine keeps its tables of instructions between kernels, and only one thread may use it.
  thread_local std::array<std::shared_ptr<LLVMOpaqueTargetMachine>, processors.size()> machines;
  auto& machine = machines.at(static_cast<size_t>(isa));
  if (!machine) machine = machine_for(isa);

  const auto context = owned(LLVM(ContextCreate)(), LLVM(ContextDispose));
  LLVMModuleRef parsed = nullptr;
  char* message = nullptr;
  check(LLVM(ParseIRInContext)(
            context.get(), LLVM(CreateMemoryBufferWithMemoryRange)(text.c_str(), text.size(), "kernel", 1),
            &parsed, &message),
        message);
  const auto module = owned(parsed, LLVM(DisposeModule));
  LLVM(SetValueName2)(LLVM(GetNamedFunction)(parsed, "kernel"), name.data(), name.size());
  LLVMMemoryBufferRef object = nullptr;
  check(LLVM(TargetMachineEmitToMemoryBuffer)(machine.get(), parsed, LLVMObjectFile, &message, &object),
        message);
  return object;
}

}  // namespace

std::string llvm_obstacle() {
  const std::string failure = library().failure();
  return failure.empty() ? "" : "LLVM cannot be loaded: " + failure;
}

std::shared_ptr<const void> compile_llvm(const std::string& text, Isa isa) {
  static std::atomic<int64_t> count = 0;
  const std::string name = fmt::format("prim_kernel_{}", count++);
  LLVMMemoryBufferRef object = object_file(text, name, isa);
  const std::shared_ptr<LLVMOrcOpaqueResourceTracker> memory(
      LLVM(OrcJITDylibCreateResourceTracker)(LLVM(OrcLLJITGetMainJITDylib)(jit())), [](auto* tracker) {
        LLVM(ConsumeError)(LLVM(OrcResourceTrackerRemove)(tracker));
        LLVM(OrcReleaseResourceTracker)(tracker);
      });
  check(LLVM(OrcLLJITAddObjectFileWithRT)(jit(), memory.get(), object));
  LLVMOrcExecutorAddress address = 0;
  check(LLVM(OrcLLJITLookup)(jit(), &address, name.c_str()));
  return {memory, reinterpret_cast<const void*>(address)};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace prim::compiler

#endif
