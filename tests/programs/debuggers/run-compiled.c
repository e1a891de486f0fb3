/* Copies compiled functions into JIT memory, each with its compiler's CIE and FDE, and runs them.
 *
 *	run-compiled trailer|whole TEXT EH_FRAME DISTANCE [NAME START SIZE CIE FDE]...
 *
 * TEXT and EH_FRAME are files with those sections, which were linked DISTANCE apart. The rest are
 * offsets into them. `whole` registers all the text as one function with several FDEs. */
#include "jit.h"

/* Calls function(callee, x) with a known value in each register that a callee must keep. */
long call_with_known_registers(function_t function, callee_t callee, long x);

#if defined(__x86_64__)
__asm__(".text\n.type call_with_known_registers, @function\ncall_with_known_registers:\n"
	".cfi_startproc\n"
	".set known, 0x1000\n"
	".irp reg, rbx, rbp, r12, r13, r14, r15\n"
	"push %\\reg\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %\\reg, 0\n"
	"mov $known, %\\reg\n.set known, known + 1\n"
	".endr\n"
	"push %rax\n.cfi_adjust_cfa_offset 8\n"
	"mov %rdi, %rax\nmov %rsi, %rdi\nmov %rdx, %rsi\n"
	".globl the_call\nthe_call: call *%rax\n"
	".irp reg, rcx, r15, r14, r13, r12, rbp, rbx\npop %\\reg\n.cfi_adjust_cfa_offset "
	"-8\n.endr\n"
	"ret\n.cfi_endproc\n.size call_with_known_registers, . - call_with_known_registers");
#else
__asm__(".text\n.type call_with_known_registers, @function\ncall_with_known_registers:\n"
	".cfi_startproc\n"
	"sub sp, sp, #96\n.cfi_def_cfa_offset 96\n"
	".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
	"str x\\n, [sp, #8 * (\\n - 19)]\n.cfi_rel_offset \\n, 8 * (\\n - 19)\n"
	"mov x\\n, #0x1000 + \\n - 19\n"
	".endr\n"
	"mov x3, x0\nmov x0, x1\nmov x1, x2\n"
	".globl the_call\nthe_call: blr x3\n"
	".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
	"ldr x\\n, [sp, #8 * (\\n - 19)]\n.endr\n"
	"add sp, sp, #96\n.cfi_def_cfa_offset 0\n"
	"ret\n.cfi_endproc\n.size call_with_known_registers, . - call_with_known_registers");
#endif

enum { ROOM = 1 << 16, OBJECT_ROOM = 4096, FIELDS = 5 };

static NOINLINE long identity(long x)
{
	return x;
}

static size_t read_file(const char *path, char *bytes)
{
	FILE *file = fopen(path, "rb");
	size_t size = file ? fread(bytes, 1, ROOM, file) : 0;

	if (!size || fclose(file))
		abort();
	return size;
}

static char *copy_record(char *to, const char *record)
{
	uint32_t length;

	memcpy(&length, record, sizeof length);
	return mempcpy(to, record, sizeof length + length);
}

static void add_with_trailer(char *object, const char *text, const char *frames, char **fields)
{
	size_t size = (size_t)atol(fields[2]);
	char *cie = object + (size + 7) / 8 * 8 + sizeof(uint64_t);
	char *fde = copy_record(cie, frames + atol(fields[3]));
	char *end = copy_record(fde, frames + atol(fields[4]));
	uint64_t trailer_size = (uint64_t)(end - cie);
	uint32_t cie_distance = (uint32_t)(fde + 4 - cie);

	memcpy(object, text + atol(fields[1]), size);
	memcpy(cie - sizeof trailer_size, &trailer_size, sizeof trailer_size);
	memcpy(fde + 4, &cie_distance, sizeof cie_distance);
	check(jitreg_add(&(struct jitreg_code){.start = object,
					       .size = size,
					       .name = fields[0],
					       .unwind = JITREG_UNWIND_TRAILER,
					       .object_size = (size_t)(end - object)}));
}

int main(int argc, char **argv)
{
	static char text[ROOM], frames[ROOM];
	size_t text_size = read_file(argv[2], text);
	size_t frames_size = read_file(argv[3], frames);
	char *memory = map_code(ROOM);
	int whole = !strcmp(argv[1], "whole");

	if (whole)
		check(jitreg_add(&(struct jitreg_code){.start = memcpy(memory, text, text_size),
						       .size = text_size,
						       .name = "whole",
						       .unwind = JITREG_UNWIND_EH_FRAME,
						       .eh_frame = frames,
						       .eh_frame_size = frames_size,
						       .eh_frame_address =
							       (uintptr_t)memory + atol(argv[4])}));
	for (int i = 5; i < argc; i += FIELDS) {
		char *start = memory + (whole ? atol(argv[i + 1]) : (long)i / FIELDS * OBJECT_ROOM);

		if (!whole)
			add_with_trailer(start, text, frames, argv + i);
		__builtin___clear_cache(memory, memory + ROOM);
		for (long x = 0; x < 3; x++)
			call_with_known_registers((function_t)start, identity, x);
	}
	return 0;
}
