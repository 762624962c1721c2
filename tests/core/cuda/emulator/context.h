/* Switches between stacks. swapcontext makes a system call each time, so x86-64 has a switch of its own. */
#pragma once

#include <cstddef>

#ifdef __x86_64__

struct Context {
    void **stack;
};

extern "C" __attribute__((visibility("hidden"))) void context_switch(Context *from, const Context *to);

asm(R"(
    .pushsection .text
    .type context_switch, @function
context_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

/* `start` must not return. From the top: the place of its return address, itself, and six registers. */
inline void context_create(Context *context, char *stack, size_t bytes, void (*start)())
{
    context->stack = (void **)(stack + bytes) - 8;
    context->stack[6] = (void *)start;
}

#else

#include <ucontext.h>

using Context = ucontext_t;

inline void context_switch(Context *from, const Context *to)
{
    swapcontext(from, to);
}

inline void context_create(Context *context, char *stack, size_t bytes, void (*start)())
{
    getcontext(context);
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = bytes;
    makecontext(context, start, 0);
}

#endif
