#include "jitreg/debugger/deopt-log.h"

#include "dwarfgen/image/calls.h"
#include "jitreg/base/pin.h"
#include "jitreg/store/map.h"

enum { LONGEST_STRING = 500 };

#define COUNT_MASK UINT64_C(0xffffffff)
#define BEING_WRITTEN (~COUNT_MASK)

static struct calls calls_of_point(const struct function *function, const struct deopt_note *point)
{
	return (struct calls){
		.function = *function,
		.position = {point->offset, point->line, point->column, point->inlined},
		.has_next = true,
	};
}

/* Of the contents too, since other code may come to the same address. */
static uint64_t key_of(const struct function *function, const struct deopt_note *point)
{
	struct calls calls = calls_of_point(function, point);
	uint64_t key =
		hash_word(hash_word(0, function->start), (uint64_t)point->id << 32 | point->offset);

	key = hash_string(hash_word(key, point->kind), function_string(function, point->reason));
	for (struct jitreg_call call; calls_next(&calls, &call);) {
		key = hash_word(key, (uint64_t)call.line << 32 | call.column);
		key = hash_string(hash_string(key, call.name), call.file ?: "");
	}
	return key;
}

static size_t stored_size(const char *text)
{
	return strnlen(text, LONGEST_STRING) + 1;
}

static char *put_string(char *at, const char *text)
{
	size_t length = stored_size(text) - 1;

	memcpy(at, text, length);
	if (text[length])
		memset(at + length - 3, '.', 3);
	at[length] = '\0';
	return at + length + 1;
}

static void write_event(struct deopt_event *event, const struct function *function,
			const struct deopt_note *point)
{
	struct calls calls = calls_of_point(function, point);
	char *at = put_string(event->text, function_string(function, point->reason));

	event->start = function->start;
	event->id = point->id;
	event->offset = point->offset;
	event->kind = point->kind;
	event->code_kind = function_note(function)->kind;
	event->depth = event->call_count = 0;
	for (struct jitreg_call call; calls_next(&calls, &call);) {
		const char *file = call.file ?: "";
		const uint32_t place[] = {call.line, call.column};
		size_t size = sizeof place + stored_size(call.name) + stored_size(file);

		if (event->depth++ != event->call_count ||
		    size > (size_t)(event->text + sizeof event->text - at))
			continue;
		memcpy(at, place, sizeof place);
		at = put_string(put_string(at + sizeof place, call.name), file);
		event->call_count++;
	}
}

static bool replace_state(struct deopt_event *event, uint64_t old_state, uint64_t new_state)
{
	return __atomic_compare_exchange_n(&event->state, &old_state, new_state, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

/* The key's record, or else the one to give up. NULL if all are being written. */
static struct deopt_event *choose_record(uint64_t key, uint64_t *found_state)
{
	struct deopt_event *oldest = NULL;
	uint64_t oldest_sequence = UINT64_MAX;

	for (size_t i = 0; i < DEOPT_LOG_CAPACITY; i++) {
		struct deopt_event *event = &debug_block.deopts[i];
		uint64_t state = __atomic_load_n(&event->state, __ATOMIC_ACQUIRE);
		uint64_t sequence = __atomic_load_n(&event->sequence, __ATOMIC_RELAXED);

		if (state == BEING_WRITTEN)
			continue;
		if (!state || __atomic_load_n(&event->key, __ATOMIC_RELAXED) == key) {
			*found_state = state;
			return event;
		}
		if (sequence < oldest_sequence) {
			oldest = event;
			oldest_sequence = sequence;
			*found_state = state;
		}
	}
	return oldest;
}

static uint64_t next_sequence(void)
{
	return __atomic_add_fetch(&debug_block.deopt_total, 1, __ATOMIC_RELAXED);
}

/* A state has half of its key, so a count never goes to a record that changed hands meanwhile. */
static bool count_again(struct deopt_event *event, uint64_t state)
{
	return replace_state(event, state, state + ((state & COUNT_MASK) < COUNT_MASK));
}

const struct deopt_event *deopt_log_repeat(struct deopt_place place)
{
	struct deopt_event *event = &debug_block.deopts[place.index];
	uint64_t state;

	do {
		state = __atomic_load_n(&event->state, __ATOMIC_ACQUIRE);
		if (state >> 32 != place.tag || !(state & COUNT_MASK))
			return NULL;
	} while (!count_again(event, state));
	__atomic_store_n(&event->sequence, next_sequence(), __ATOMIC_RELAXED);
	return event;
}

void deopt_log_skip(void)
{
	next_sequence();
}

static struct deopt_entry record(const struct function *function, const struct deopt_note *point)
{
	uint64_t sequence = next_sequence();
	uint64_t key = key_of(function, point);
	struct deopt_event *event;
	uint64_t state = 0;

	while ((event = choose_record(key, &state))) {
		if (state && __atomic_load_n(&event->key, __ATOMIC_RELAXED) == key) {
			if (!count_again(event, state))
				continue;
			__atomic_store_n(&event->sequence, sequence, __ATOMIC_RELAXED);
			break;
		}
		if (replace_state(event, state, BEING_WRITTEN)) {
			write_event(event, function, point);
			__atomic_store_n(&event->key, key, __ATOMIC_RELAXED);
			__atomic_store_n(&event->sequence, sequence, __ATOMIC_RELAXED);
			__atomic_store_n(&event->state, (key & ~COUNT_MASK) | 1, __ATOMIC_RELEASE);
			break;
		}
	}
	return (struct deopt_entry){
		.event = event,
		.place = {(uint32_t)(key >> 32),
			  event ? (uint32_t)(event - debug_block.deopts) : 0},
		.code_size = function->size,
	};
}

static const struct deopt_note *find_point(const struct function *function, uint32_t id)
{
	const struct function_note *note = function_note(function);
	const struct deopt_note *points = deopt_notes(note);

	/* Most runtimes number their points in order. */
	if (id < note->deopt_count && points[id].id == id)
		return &points[id];
	for (uint32_t i = 0; i < note->deopt_count; i++)
		if (points[i].id == id)
			return &points[i];
	return NULL;
}

bool deopt_log_add(uint64_t start, uint32_t id, struct deopt_entry *entry)
{
	const struct deopt_note *point = NULL;
	struct span span;
	struct pin pin;

	pin_begin(&pin);

	const struct group *group = map_find_pinned(start, &span, &pin);

	if (group && span.start == start) {
		struct function function = group_function(group, &span);

		point = find_point(&function, id);
		if (point)
			*entry = record(&function, point);
	}
	pin_end(&pin);
	return point;
}
