/* host.h for x86-64. */
#ifndef JITREG_BASE_HOST_X86_64_H
#define JITREG_BASE_HOST_X86_64_H

enum { HOST_SP = JITREG_X64_RSP, HOST_FP = JITREG_X64_RBP, HOST_RETURN = JITREG_X64_RIP };
enum { HOST_COLUMNS = JITREG_X64_RIP + 1 };

#define HOST_CONTEXT_WORDS(context) ((context)->uc_mcontext.gregs)

__attribute__((always_inline)) static inline void host_capture(struct registers *registers)
{
	__asm__ volatile("mov %%rbx, 3*8(%1)\n\t"
			 "mov %%rbp, 6*8(%1)\n\t"
			 "mov %%rsp, 7*8(%1)\n\t"
			 "mov %%r12, 12*8(%1)\n\t"
			 "mov %%r13, 13*8(%1)\n\t"
			 "mov %%r14, 14*8(%1)\n\t"
			 "mov %%r15, 15*8(%1)\n"
			 "1:\tlea 1b(%%rip), %0"
			 : "=a"(registers->pc)
			 : "D"(registers->values)
			 : "memory");
	registers->known = HOST_ARCHITECTURE->callee_saved;
	registers->is_stopped = true;
}

/* The call's number is gone, so its arguments have to tell. syscall leaves the next pc in rcx. */
static inline bool host_has_set_signal_mask(const ucontext_t *context)
{
	const greg_t *values = context->uc_mcontext.gregs;

	return values[REG_RCX] == values[REG_RIP] && values[REG_R10] == sizeof(uint64_t) &&
	       ((int)values[REG_RDI] == SIG_UNBLOCK || (int)values[REG_RDI] == SIG_SETMASK);
}

static inline uint64_t host_plain_address(uint64_t address)
{
	return address;
}

#endif
