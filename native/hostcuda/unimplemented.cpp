// Gives a library every export of NVIDIA's, so that any program loads. The definitions are weak: they stand
// only where no other source file defines the function. They are assembly because there are thousands.

// clang-format off
// Calls refuse_call with the function's name.
#define REFUSED(name)                                                            \
  ".pushsection .rodata\n1: .asciz \"" #name "\"\n.popsection\n"                 \
  ".weak " #name "\n.type " #name ", @function\n"                                \
  #name ": lea 1b(%rip), %rdi\njmp refuse_call@PLT\n"

// All streams are synchronous, so a per-thread default stream is no different from the shared one.
#define PER_THREAD_STREAM(name, plain)                                           \
  ".weak " #name "\n.type " #name ", @function\n" #name ": jmp " #plain "@PLT\n"

asm(".pushsection .text\n"
#include "exports.inc"
    ".popsection\n");
// clang-format on
