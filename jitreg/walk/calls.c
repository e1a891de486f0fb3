#include "jitreg/walk/calls.h"

#include "dwarfgen/image/lines.h"
#include "jitreg/store/map.h"
#include "jitreg/walk/object-calls.h"

static void calls_at(struct calls *calls, uint64_t instruction, struct pin *pin)
{
	const struct group *group;
	struct span span;

	*calls = (struct calls){0};
	do {
		group = map_find_pinned(instruction, &span, pin);
		if (!group) {
			object_calls_at(calls, instruction, pin);
			return;
		}
		calls->function = group_function(group, &span);
		calls->position =
			lines_position_at(&calls->function, (uint32_t)(instruction - span.start));
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (!spans_get(&group->spans, span.index, &span));
	calls->has_next = true;
}

void calls_of_frame(struct calls *calls, struct walk *walk, struct pin *pin)
{
	calls_at(calls, (uintptr_t)walk->frame.instruction, pin);
	/* Other code may have taken the place since the step. */
	calls->has_next &= calls->function.start == (uintptr_t)walk->frame.start;
}

bool calls_next_in_walk(struct calls *calls, struct walk *walk, struct jitreg_call *call)
{
	if (!calls_next(calls, call))
		return false;

	jitreg_name_hook *hook = __atomic_load_n(&kind_hooks[call->kind].name, __ATOMIC_ACQUIRE);

	if (walk && hook && !call->is_inlined)
		hook((struct jitreg_walk *)walk, &walk->frame, call);
	return true;
}

/* The part of the program's buffer that is left. */
struct text_room {
	char *at;
	size_t size;
};

static const char *keep_text(struct text_room *room, const char *text, struct jitreg_call *call)
{
	if (!text)
		return NULL;

	size_t length = strnlen(text, room->size ? room->size - 1 : 0);
	char *copy = room->at;

	call->is_cut |= text[length] != '\0';
	if (!room->size)
		return "";
	memcpy(copy, text, length);
	copy[length] = '\0';
	room->at += length + 1;
	room->size -= length + 1;
	return copy;
}

static int copy_calls(struct calls *calls, struct walk *walk, void *to, int max,
		      struct text_room room, size_t call_size)
{
	struct jitreg_call call;
	int count = 0;

	for (; calls_next_in_walk(calls, walk, &call); count++) {
		if (count >= max)
			continue;
		call.name = keep_text(&room, call.name, &call);
		call.file = keep_text(&room, call.file, &call);
		copy_for_program((char *)to + count * call_size, call_size, &call, sizeof call);
	}
	return count;
}

OUT_OF_LINE static int copy_foreign_call(const void *instruction, void *to, int max,
					 struct text_room room, size_t call_size)
{
	struct jitreg_call call;

	if (!foreign_call_at((uintptr_t)instruction, &call, room.at, max > 0 ? room.size : 0))
		return 0;
	if (max > 0)
		copy_for_program(to, call_size, &call, sizeof call);
	return 1;
}

int jitreg_lookup_sized(const void *address, struct jitreg_call *calls, int max, char *text,
			size_t text_size, size_t call_size)
{
	struct pin pin;
	struct calls found;

	pin_begin(&pin);
	calls_at(&found, (uintptr_t)address, &pin);

	int count = copy_calls(&found, NULL, calls, max, (struct text_room){text, text_size},
			       call_size);

	pin_end(&pin);
	return count
		       ?: copy_foreign_call(address, calls, max,
					    (struct text_room){text, text_size}, call_size);
}

int jitreg_walk_calls_sized(struct jitreg_walk *walk, struct jitreg_call *calls, int max,
			    char *text, size_t text_size, size_t call_size)
{
	struct pin pin;
	struct calls found;

	pin_begin(&pin);
	calls_of_frame(&found, walk_of(walk), &pin);

	int count = copy_calls(&found, walk_of(walk), calls, max,
			       (struct text_room){text, text_size}, call_size);

	pin_end(&pin);
	if (count || !frame_is_registered(&walk_of(walk)->frame))
		return count;
	return copy_foreign_call(walk_of(walk)->frame.instruction, calls, max,
				 (struct text_room){text, text_size}, call_size);
}
