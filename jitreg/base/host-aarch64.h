/* host.h for aarch64. */
#ifndef JITREG_BASE_HOST_AARCH64_H
#define JITREG_BASE_HOST_AARCH64_H

enum { HOST_SP = JITREG_A64_SP, HOST_FP = JITREG_A64_FP, HOST_RETURN = JITREG_A64_LR };
enum { HOST_COLUMNS = JITREG_A64_SP + 1 };

#define HOST_CONTEXT_WORDS(context) ((context)->uc_mcontext.regs)

#define HOST_HOOK_START "hint 34" /* bti c */
#define HOST_UNIQUE_NOP "prfum pldl3strm, [sp, #-213]"
#define HOST_TRAP "brk #0xf000" /* The one that both debuggers go on behind. */
enum { HOST_BREAKPOINT_SIZE = 4, HOST_LONGEST_CALL = 4 };

static ALWAYS_INLINE void host_capture(struct registers *registers)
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
	registers->known = HOST_ARCHITECTURE->callee_saved | BIT(HOST_RETURN);
	registers->is_stopped = true;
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

static inline bool host_is_breakpoint(const volatile void *code)
{
	return (*(const volatile uint32_t *)code & 0xffe0001f) == 0xd4200000;
}

/* bl, or blr with or without authentication. */
static inline bool host_ends_with_call(const uint8_t code[HOST_LONGEST_CALL])
{
	uint32_t word = load_u32(code);

	return (word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000;
}

#endif
