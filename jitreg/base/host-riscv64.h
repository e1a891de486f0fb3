/* host.h for riscv64. */
#ifndef JITREG_BASE_HOST_RISCV64_H
#define JITREG_BASE_HOST_RISCV64_H

enum { HOST_SP = JITREG_RV64_SP, HOST_FP = JITREG_RV64_FP, HOST_RETURN = JITREG_RV64_RA };
enum { HOST_COLUMNS = JITREG_RV64_X31 + 1 };

#define HOST_CONTEXT_WORDS(context) ((context)->uc_mcontext.__gregs)

#define HOST_HOOK_START "auipc zero, 0" /* lpad 0 */
#define HOST_UNIQUE_NOP "xori zero, zero, 0x6a7"
#define HOST_TRAP "ebreak"
enum { HOST_BREAKPOINT_SIZE = 2, HOST_LONGEST_CALL = 4 };

static ALWAYS_INLINE void host_capture(struct registers *registers)
{
	__asm__ volatile(".irp number, 1, 2, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27\n\t"
			 "sd x\\number, \\number*8(%1)\n\t"
			 ".endr\n\t"
			 "auipc %0, 0"
			 : "=r"(registers->pc)
			 : "r"(registers->values)
			 : "memory");
	registers->known = HOST_ARCHITECTURE->callee_saved | BIT(HOST_RETURN);
	registers->is_stopped = true;
}

static inline uint64_t host_plain_address(uint64_t address)
{
	return address;
}

static inline bool host_has_set_signal_mask(const ucontext_t *context)
{
	const unsigned long *values = context->uc_mcontext.__gregs;

	return values[JITREG_RV64_X17] == SYS_rt_sigprocmask && !values[JITREG_RV64_X10];
}

/* A debugger picks the one that is as long as the instruction. */
static inline bool host_is_breakpoint(const volatile void *code)
{
	enum { C_EBREAK = 0x9002, EBREAK_LOW = 0x0073, EBREAK_HIGH = 0x0010 };
	const volatile uint16_t *halves = code;

	return halves[0] == C_EBREAK || (halves[0] == EBREAK_LOW && halves[1] == EBREAK_HIGH);
}

/* jal ra, jalr ra, or c.jalr. */
static inline bool host_ends_with_call(const uint8_t code[HOST_LONGEST_CALL])
{
	uint32_t word = load_u32(code);

	return (word & 0xff7) == 0x0e7 || (word >> 16 & 0xf07f) == 0x9002;
}

#endif
