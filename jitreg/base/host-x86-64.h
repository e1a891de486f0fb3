/* host.h for x86-64. */
#ifndef JITREG_BASE_HOST_X86_64_H
#define JITREG_BASE_HOST_X86_64_H

enum { HOST_SP = JITREG_X64_RSP, HOST_FP = JITREG_X64_RBP, HOST_RETURN = JITREG_X64_RIP };
enum { HOST_COLUMNS = JITREG_X64_RIP + 1 };

#define HOST_CONTEXT_WORDS(context) ((context)->uc_mcontext.gregs)

#define HOST_HOOK_START "endbr64" /* Without its first byte, a nop. */
#define HOST_UNIQUE_NOP "nopl 0x6a697472(%rax)"
#define HOST_TRAP "int3"
enum { HOST_BREAKPOINT_SIZE = 1, HOST_LONGEST_CALL = 7 };

static ALWAYS_INLINE void host_capture(struct registers *registers)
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

static inline bool host_is_breakpoint(const volatile void *code)
{
	return *(const volatile uint8_t *)code == 0xcc;
}

static inline bool host_ends_with_call(const uint8_t code[HOST_LONGEST_CALL])
{
	enum { DIRECT_CALL = 0xe8, DIRECT_SIZE = 5, GROUP_5 = 0xff, CALL_IN_GROUP = 2 };

	for (int i = 0; i < HOST_LONGEST_CALL - 1; i++)
		if (code[i] == GROUP_5 && (code[i + 1] >> 3 & 7) == CALL_IN_GROUP)
			return true;
	return code[HOST_LONGEST_CALL - DIRECT_SIZE] == DIRECT_CALL;
}

#endif
