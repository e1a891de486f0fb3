#include "runtimes/v8/heap/exits.h"

/* In a thread's notes. */
enum { NOTE_SAVED_EXIT = RUNTIME_NOTES - 1 };

enum { EXIT_STACK_POINTER = -16, SEARCHED_WORDS = 4096 };

void exits_note_frame(struct v8 *v8, struct runtime_thread *thread, const struct frame *frame)
{
	if (frame->place.kind != PLACE_BUILTIN || frame->verdict != HAS_FRAME ||
	    frame->place.builtin->role != BUILTIN_CALLED_BY_NATIVE)
		return;

	thread->notes[NOTE_SAVED_EXIT] = frame_slot(v8, frame, ENTRY_SAVED_EXIT);
}

static bool is_within(const struct runtime_region *region, uint64_t address)
{
	return address >= region->start && address < region->end;
}

/* An exit frame has a type, and the stack pointer at its call, which leads back into a builtin. */
static bool resume_at(struct v8 *v8, uint64_t frame, const struct runtime_region *rest,
		      struct registers *resumed)
{
	enum { MOST_FRAME_TYPES = 64 };
	const struct heap *heap = &v8->heap;

	if (!is_within(rest, frame))
		return false;

	uint64_t stack = heap_word(heap, frame + EXIT_STACK_POINTER), start;
	uint64_t pc = heap_word(heap, stack - WORD);

	if (stack <= rest->start || stack >= frame ||
	    heap_word(heap, frame + FRAME_MARKER) / 2 - 1 >= MOST_FRAME_TYPES ||
	    !builtins_find_copy(&v8->builtins, heap, pc) ||
	    !builtin_at(&v8->builtins, heap, pc, &start) || !follows_call(heap, pc))
		return false;
	resumed->pc = pc;
	registers_set(resumed, STACK_POINTER, stack);
	registers_set(resumed, FRAME_POINTER, frame);
	return true;
}

/* The stack also holds the remains of earlier exit frames, so only the isolate's word counts. V8
 * exports no way to the isolate, but its C++ leaves that address all over the stack. */
bool exits_resume(struct v8 *v8, const struct runtime_thread *thread, const struct registers *lost,
		  struct registers *resumed)
{
	const struct heap *heap = &v8->heap;
	uint64_t field = heap->layout.release->isolate_exit_frame, stack, word;
	struct runtime_region rest; /* Of this thread's stack. */

	if (!v8->builtins.size || !registers_get(lost, STACK_POINTER, &stack) ||
	    !v8->target->next_region(v8->target, stack, &rest) || !is_within(&rest, stack))
		return false;
	rest.start = stack;
	if (resume_at(v8, thread->notes[NOTE_SAVED_EXIT], &rest, resumed))
		return true;
	for (uint64_t i = 0;
	     i < SEARCHED_WORDS && memory_u64(heap->memory, stack + i * WORD, &word); i++)
		if (is_aligned_address(word) && !is_within(&rest, word) &&
		    (resume_at(v8, heap_word(heap, word + field), &rest, resumed) ||
		     resume_at(v8, heap_word(heap, word - ROOT_BIAS + field), &rest, resumed)))
			return true;
	return false;
}
