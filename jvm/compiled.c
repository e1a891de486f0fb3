#include "jvm/compiled.h"

#include "jvm/hotspot.h"
#include "jvm/rules.h"
#include "jvm/sources.h"
#include "jvm/stubs.h"

#include <jvmticmlr.h>

/* A method that was compiled into this code. */
struct part {
	jmethodID id;
	struct source *source;
};

/* A node in the tree of inlined calls. Its index is its inlining id. */
struct call {
	jmethodID id;
	jint index; /* Of the bytecode that calls it. */
	uint32_t first_child, sibling;
	const struct source *source;
};

struct description {
	jvmtiEnv *jvmti;
	struct writer parts, calls, inlines, positions;
};

enum { NOT_FOUND = UINT32_MAX };
enum { USUAL_CALLS = 64, USUAL_POSITIONS = 512, USUAL_STEPS = 128 };

static const struct source *source_of(const struct description *code, uint32_t call)
{
	return WRITER_ITEMS(&code->calls, struct call)[call].source;
}

static const struct source *find_source(struct description *code, jmethodID id)
{
	const struct part *parts = WRITER_ITEMS(&code->parts, struct part);

	for (size_t i = WRITER_COUNT(&code->parts, struct part); i--;)
		if (parts[i].id == id)
			return parts[i].source;

	struct part part = {id, sources_take(code->jvmti, id)};

	if (!part.source || WRITER_PUSH(&code->parts, part))
		return part.source;
	sources_give_back(part.source);
	return NULL;
}

static uint32_t add_call(struct description *code, jmethodID id, jint index)
{
	struct call call = {.id = id, .index = index, .source = find_source(code, id)};

	if (!call.source || !WRITER_PUSH(&code->calls, call))
		return NOT_FOUND;
	return (uint32_t)WRITER_COUNT(&code->calls, struct call) - 1;
}

static uint32_t find_callee(struct description *code, uint32_t caller, jint index, jmethodID id)
{
	struct call *calls = WRITER_ITEMS(&code->calls, struct call);
	uint32_t callee = calls[caller].first_child;

	for (; callee; callee = calls[callee].sibling)
		if (calls[callee].id == id && calls[callee].index == index)
			return callee;
	callee = add_call(code, id, index);
	if (callee == NOT_FOUND)
		return NOT_FOUND;
	calls = WRITER_ITEMS(&code->calls, struct call);
	calls[callee].sibling = calls[caller].first_child;
	calls[caller].first_child = callee;

	const struct source *source = source_of(code, callee);
	struct jitreg_inline inlined = {.name = source->name,
					.file = source->file,
					.line = source_line(source, 0),
					.parent = caller,
					.call_line = source_line(source_of(code, caller), index)};

	WRITER_PUSH(&code->inlines, inlined);
	return callee;
}

/* A record lists its calls innermost first. */
static struct jitreg_position position_of(struct description *code, const PCStackInfo *record)
{
	uint32_t call = record->numstackframes > 0 ? 0 : NOT_FOUND;

	for (jint i = record->numstackframes - 1; i > 0 && call != NOT_FOUND; i--)
		call = find_callee(code, call, record->bcis[i], record->methods[i - 1]);
	if (call == NOT_FOUND)
		return (struct jitreg_position){0};
	return (struct jitreg_position){.line = source_line(source_of(code, call), record->bcis[0]),
					.inlined = call};
}

static void add_position(struct description *code, uint32_t offset, struct jitreg_position position)
{
	struct jitreg_position *positions = WRITER_ITEMS(&code->positions, struct jitreg_position);
	size_t count = WRITER_COUNT(&code->positions, struct jitreg_position);

	if (count && positions[count - 1].offset == offset)
		code->positions.size = --count * sizeof *positions;
	position.offset = offset;
	if (!count || positions[count - 1].line != position.line ||
	    positions[count - 1].inlined != position.inlined)
		WRITER_PUSH(&code->positions, position);
}

static const jvmtiCompiledMethodLoadInlineRecord *
find_inline_record(const jvmtiCompiledMethodLoadRecordHeader *header)
{
	while (header && header->kind != JVMTI_CMLR_INLINE_INFO)
		header = header->next;
	return (const jvmtiCompiledMethodLoadInlineRecord *)header;
}

static void add_positions(struct description *code, const struct blob *blob,
			  const jvmtiCompiledMethodLoadInlineRecord *records, bool is_fully_noted)
{
	const struct jitreg_position nowhere = {0};
	uint32_t start = blob->frame_complete < blob->call_stubs ? blob->frame_complete : 0;

	add_position(code, 0, (struct jitreg_position){.line = source_line(source_of(code, 0), 0)});
	for (jint i = 0; records && i < records->numpcs; i++) {
		/* A record stands for the instructions that end at its pc. */
		uintptr_t end = (uintptr_t)records->pcinfo[i].pc - blob->start;

		if (end <= start || end > blob->call_stubs)
			continue;
		if (!is_fully_noted) {
			add_position(code, start, nowhere);
			start = (uint32_t)end - 1;
		}
		add_position(code, start, position_of(code, &records->pcinfo[i]));
		start = (uint32_t)end;
	}
	if (start < blob->size)
		add_position(code, start, nowhere);
}

static enum jitreg_kind kind_of(const struct blob *blob)
{
	if (blob->tier == TIER_NATIVE_WRAPPER)
		return JITREG_KIND_FUNCTION;
	return blob->tier == TIER_C2 ? JITREG_KIND_OPTIMIZED : JITREG_KIND_BASELINE;
}

static bool add_code(const struct description *description, const struct blob *blob)
{
	const struct source *source = source_of(description, 0);
	struct jitreg_code code = {
		.start = bytes_at(blob->start),
		.size = blob->size,
		.name = source->name,
		.kind = kind_of(blob),
		.file = source->file,
		.line = source_line(source, 0),
		.positions = WRITER_ITEMS(&description->positions, struct jitreg_position),
		.position_count = WRITER_COUNT(&description->positions, struct jitreg_position),
		.inlines = WRITER_ITEMS(&description->inlines, struct jitreg_inline),
		.inline_count = WRITER_COUNT(&description->inlines, struct jitreg_inline)};
	struct jitreg_step steps[USUAL_STEPS];
	struct rules rules;

	rules_init(&rules, blob->size, WRITER_IN(steps));
	HOST_FRAMES.of_method(&rules.sink, blob, code.start);

	bool is_added = rules_finish(&rules, &code) && !description->inlines.error &&
			!description->positions.error && !jitreg_add(&code);

	rules_deinit(&rules);
	return is_added;
}

void compiled_add(jvmtiEnv *jvmti, jmethodID id, const void *start, const void *records,
		  bool is_fully_noted)
{
	struct part parts[USUAL_CALLS];
	struct call calls[USUAL_CALLS];
	struct jitreg_inline inlines[USUAL_CALLS];
	struct jitreg_position positions[USUAL_POSITIONS];
	struct description code = {jvmti, WRITER_IN(parts), WRITER_IN(calls), WRITER_IN(inlines),
				   WRITER_IN(positions)};
	struct blob blob;

	if (!hotspot_find_blob(&this_jvm, (uintptr_t)start, &blob))
		return;
	hotspot_read_compiled_method(&this_jvm, &blob);

	bool is_named = add_call(&code, id, 0) != NOT_FOUND;

	if (is_named)
		add_positions(&code, &blob, find_inline_record(records), is_fully_noted);
	if (!is_named || !add_code(&code, &blob))
		jitreg_remove_range(bytes_at(blob.start), blob.size);
	for (size_t i = 0; i < WRITER_COUNT(&code.parts, struct part); i++)
		sources_give_back(WRITER_ITEMS(&code.parts, struct part)[i].source);
	writer_deinit(&code.parts);
	writer_deinit(&code.calls);
	writer_deinit(&code.inlines);
	writer_deinit(&code.positions);
}

void compiled_remove(const void *start)
{
	/* Events for methods come in order, but one for a stub that has taken this place can
	 * overtake them. */
	if (!stubs_has(start))
		jitreg_remove(start);
}
