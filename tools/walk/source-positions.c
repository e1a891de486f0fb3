#include "tools/walk/source-positions.h"

static void map_call(struct source_maps *maps, const struct stack_frame *frame,
		     struct runtime_call *call)
{
	size_t size = 0;
	char *text = source_maps_have_seen(maps, call->file)
			     ? NULL
			     : frame_script_text(frame, call, &size);
	const struct source_map *map = source_maps_find(maps, call->file, text, size);
	struct source_place place = {call->file, call->line, call->column};
	struct source_place declared = {call->file, call->declared_line, call->declared_column};

	free(text);
	if (!map || !source_map_call(map, &call->name, &declared, &place))
		return;
	call->file = place.file;
	call->line = place.line;
	call->column = place.column;
	call->declared_line = declared.line;
	call->declared_column = declared.column;
}

void map_stack_to_sources(struct source_maps *maps, const struct stack *stack)
{
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct stack_frame *frame = &stack->frames.items[i];
		struct runtime_call *calls = frame_calls(stack, frame);

		for (uint32_t k = 0; k < frame->call_count; k++)
			if (calls[k].script && calls[k].file && !calls[k].has_no_source_map)
				map_call(maps, frame, &calls[k]);
	}
}
