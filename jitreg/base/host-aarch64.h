/* host.h for aarch64. */
#ifndef JITREG_BASE_HOST_AARCH64_H
#define JITREG_BASE_HOST_AARCH64_H

enum { HOST_SP = JITREG_A64_SP, HOST_FP = JITREG_A64_FP, HOST_RETURN = JITREG_A64_LR };
enum { HOST_COLUMNS = JITREG_A64_SP + 1 };
enum { HOST_CONTEXT_OFFSET = sizeof(siginfo_t) };
enum { HOST_CONTEXT_SIZE = offsetof(ucontext_t, uc_mcontext.pstate) };

#define HOST_CALLEE_SAVED (UINT32_C(0x7ff) << JITREG_A64_X19 | BIT(HOST_SP))

static const uint32_t host_return[] = {0xd65f03c0};

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static const uint32_t host_sigreturn[] = {0xd2801168, 0xd4000001};

__attribute__((always_inline)) static inline void host_capture(struct registers *registers)
{
	__asm__ volatile("stp x19, x20, [%1, #19*8]\n\t"
			 "stp x21, x22, [%1, #21*8]\n\t"
			 "stp x23, x24, [%1, #23*8]\n\t"
			 "stp x25, x26, [%1, #25*8]\n\t"
			 "stp x27, x28, [%1, #27*8]\n\t"
			 "stp x29, x30, [%1, #29*8]\n\t"
			 "mov x16, sp\n\t"
			 "str x16, [%1, #31*8]\n\t"
			 "adr %0, ."
			 : "=r"(registers->pc)
			 : "r"(registers->values)
			 : "x16", "memory");
	registers->known = HOST_CALLEE_SAVED | BIT(HOST_RETURN);
	registers->is_stopped = true;
}

__attribute__((no_sanitize("address", "undefined"))) static inline void
host_read_context(struct registers *registers, const ucontext_t *context)
{
	static const uint32_t resume[] = {0xaa0103fe, 0xd65f03c0}; /* mov x30, x1; ret */

	for (size_t i = 0; i < HOST_SP; i++)
		registers->values[i] = context->uc_mcontext.regs[i];
	registers->values[HOST_SP] = context->uc_mcontext.sp;
	registers->pc = context->uc_mcontext.pc;
	registers->known = UINT32_MAX;
	registers->is_stopped = true;
	/* glibc's swapcontext() keeps its return address in x1, and has no rule that says so.
	 * A landing pad for branches may come first. */
	if (registers->pc == registers->values[HOST_RETURN] &&
	    (memory_holds(registers->pc, resume, sizeof resume) ||
	     memory_holds(registers->pc + sizeof *resume, resume, sizeof resume)))
		registers->values[HOST_RETURN] = registers->values[JITREG_A64_X1];
}

/* An entry is four instructions from "adrp x16" to "br x17". The first has a push ahead of them. */
static inline bool host_is_in_plt(uint64_t pc)
{
	static const uint32_t branch = 0xd61f0220;
	static const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
	const uint32_t adrp_x16 = 0x90000010;
	const uint32_t adrp_mask = 0x9f00001f;
	struct readable readable = {0};
	uint64_t words;

	for (uint64_t end = pc; end < pc + 4 * sizeof branch; end += sizeof branch)
		if (memory_holds(end, &branch, sizeof branch))
			return readable_load(&readable, end - 4 * sizeof branch, &words) &&
			       (uint32_t)words != push && (words >> 32 & adrp_mask) == adrp_x16;
	return false;
}

static inline uint64_t host_plain_address(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	/* xpaclri, which does nothing on a processor that does not sign. */
	__asm__("hint #7" : "+r"(link));
	return link;
}

static inline bool host_has_set_signal_mask(const ucontext_t *context)
{
	return context->uc_mcontext.regs[8] == SYS_rt_sigprocmask && !context->uc_mcontext.regs[0];
}

#endif
