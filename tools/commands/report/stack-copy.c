#include "tools/commands/report/stack-copy.h"

#include "dwarfgen/unwind/progress.h"
#include "dwarfgen/unwind/step.h"
#include "tools/code/rules.h"
#include "tools/target/thread.h"

/* The copy, and the code of the process. */
struct sample_memory {
	struct memory memory;
	const struct stack_copy *copy;
	const struct report_process *process;
	bool has_run_out;
};

static struct reader bytes_at(struct sample_memory *sample, uint64_t address, size_t size)
{
	enum { LARGEST_FRAME = 1 << 20 };
	const struct stack_copy *copy = sample->copy;
	uint64_t offset = address - copy->registers.values[copy->target->stack_pointer];

	if (offset < copy->size && size <= copy->size - offset)
		return reader_over(copy->bytes + offset, size);

	const struct mapped_code *code = code_map_find(&sample->process->code, address);

	if (code && code->about.code.bytes)
		return reader_over((const uint8_t *)code->about.code.bytes +
					   (address - code->range.start),
				   code->range.start + code->range.size - address);
	sample->has_run_out |= offset < copy->size + LARGEST_FRAME;
	return native_map_bytes(&sample->process->native, address);
}

static bool read_sample(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct reader in = bytes_at((struct sample_memory *)memory, address, size);

	if (!in.at || reader_left(&in) < size)
		return false;
	memcpy(to, in.at, size);
	return true;
}

static struct frame_code find_code(struct report_process *process, uint64_t instruction,
				   struct cfi_fde *fde)
{
	struct mapped_code *code = code_map_find(&process->code, instruction);

	if (code)
		return (struct frame_code){
			CODE_GENERATED,
			.fde = code_map_find_fde(&process->code, code, instruction, fde) ? fde
											 : NULL};
	if (native_map_fde(&process->native, instruction, fde))
		return (struct frame_code){CODE_NATIVE, .fde = fde};
	return (struct frame_code){.origin = native_map_bytes(&process->native, instruction).at
						     ? CODE_NATIVE
						     : CODE_UNKNOWN};
}

void unwind_stack_copy(struct report *report, struct sample_event *sample)
{
	const struct architecture *target = sample->copy->target;
	struct sample_memory memory = {{.read = read_sample}, sample->copy, report->process, false};
	struct registers current = sample->copy->registers;
	struct walk_progress progress = {0};
	enum jitreg_walk_end end = JITREG_WALK_GOING;

	report->pcs.count = 0;
	for (size_t i = 0; i < sample->pc_count; i++)
		ARRAY_PUSH(&report->pcs, sample->pcs[i]);
	/* No frame is smaller than its return address, but for the first. */
	for (size_t left = sample->copy->size / sizeof(uint64_t) + 2; !end && left; left--) {
		struct registers caller = current;
		struct unwind_step step = {.architecture = target,
					   .memory = &memory.memory,
					   .stack = &memory.memory,
					   .current = &current,
					   .caller = &caller};
		struct unwind_row row;
		struct cfi_fde fde;
		struct frame_code code =
			find_code(report->process, registers_instruction(&current), &fde);

		/* All but the first are taken for return addresses. */
		ARRAY_PUSH(&report->pcs, current.pc + (report->pcs.count && current.is_stopped));
		caller.is_stopped = false;
		end = unwind_frame(&step, &code, &row);
		caller.pc &= ~usual_signature_bits(target);
		end = end ?: check_progress(&progress, &current, &caller, target->stack_pointer);
		current = caller;
	}
	report->cut_copies += end == JITREG_WALK_UNREADABLE && memory.has_run_out;
	sample->pcs = report->pcs.items;
	sample->pc_count = report->pcs.count;
}
