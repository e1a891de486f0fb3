/* host.h for x86-64. */
#ifndef JITREG_BASE_HOST_X86_64_H
#define JITREG_BASE_HOST_X86_64_H

enum { HOST_SP = JITREG_X64_RSP, HOST_FP = JITREG_X64_RBP, HOST_RETURN = JITREG_X64_RIP };
enum { HOST_COLUMNS = JITREG_X64_RIP + 1 };
enum { HOST_CONTEXT_OFFSET = 0 };
enum { HOST_CONTEXT_SIZE = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP + 1]) };

#define HOST_CALLEE_SAVED                                                                          \
	(BIT(JITREG_X64_RBX) | BIT(HOST_FP) | BIT(HOST_SP) | UINT32_C(0xf) << JITREG_X64_R12)

static const uint8_t host_return[] = {0xc3};

/* mov rax, SYS_rt_sigreturn; syscall */
static const uint8_t host_sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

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
	registers->known = HOST_CALLEE_SAVED;
	registers->is_stopped = true;
}

__attribute__((no_sanitize("address", "undefined"))) static inline void
host_read_context(struct registers *registers, const ucontext_t *context)
{
	static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					 REG_R12, REG_R13, REG_R14, REG_R15};

	for (size_t i = 0; i < COUNT_OF(places); i++)
		registers->values[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
	registers->pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
	registers->known = BIT(COUNT_OF(places)) - 1;
	registers->is_stopped = true;
}

/* An entry starts with "jmp [rip + offset]". In the first one, that follows a push. */
static inline bool host_is_in_plt(uint64_t pc)
{
	static const uint8_t jump[] = {0xff, 0x25};

	return pc % 16 == 0 && memory_holds(pc, jump, sizeof jump);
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
