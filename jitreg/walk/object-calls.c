#include "jitreg/walk/object-calls.h"

#include "dwarfgen/image/lines.h"
#include "jitreg/objects/foreign-code.h"
#include "jitreg/objects/foreign-list.h"
#include "jitreg/walk/loaded-objects.h"

const struct object *find_current_object(uint64_t address, struct function *function,
					 struct pin *pin)
{
	const struct object *object =
		objects_have_code() ? objects_find(address, function, pin) : NULL;

	return object && object->foreign.address && !foreign_entry_is_listed(&object->foreign)
		       ? NULL
		       : object;
}

void object_calls_at(struct calls *calls, uint64_t instruction, struct pin *pin)
{
	calls->has_next = find_current_object(instruction, &calls->function, pin);
	if (calls->has_next)
		calls->position = lines_position_at(
			&calls->function, (uint32_t)(instruction - calls->function.start));
}

bool foreign_call_at(uint64_t instruction, struct jitreg_call *call, char *text, size_t text_size)
{
	struct foreign_code code;
	struct library library;

	if (library_locate(instruction, &library) || !foreign_code_open(&code, instruction))
		return false;

	size_t length = strnlen(code.name, text_size ? text_size - 1 : 0);

	*call = (struct jitreg_call){.name = text_size ? text : "",
				     .start = (const void *)code.start,
				     .size = code.size,
				     .is_cut = code.name[length] != '\0'};
	if (text_size)
		*(char *)mempcpy(text, code.name, length) = '\0';
	foreign_code_close(&code);
	return true;
}
