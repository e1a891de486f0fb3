#include "tools/formats/perf/sample.h"

#include "dwarfgen/unwind/perf-registers.h"

enum {
	WORD = sizeof(uint64_t),
	LOST_COUNT = 1 << 4,
	BRANCH_COUNTERS = 1 << 19,
	HARDWARE_INDEX = 1 << 17
};

static uint64_t count_of(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static uint64_t optional(struct reader *in, uint64_t type, uint64_t field)
{
	return type & field ? reader_u64(in) : 0;
}

static struct reader words(struct reader *in, uint64_t count)
{
	return reader_part(in, min_u64(count, UINT32_MAX) * WORD);
}

static uint32_t event_with_id(const struct perf_header *header, uint64_t id)
{
	uint32_t number = intern_find(&header->event_of_id, &id, sizeof id);

	return number == NOT_INTERNED
		       ? 0
		       : *(const uint32_t *)intern_value(&header->event_of_id, number);
}

/* perf sees to it that the id is at the same place for all events. */
static uint32_t event_of_sample(const struct perf_header *header, struct reader in)
{
	uint64_t type = header->events.items->sample_type;

	if (header->events.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		words(&in, count_of(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					    PERF_SAMPLE_ADDR)));
	return event_with_id(header, reader_u64(&in));
}

static void skip_counters(struct reader *in, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? min_u64(reader_u64(in), UINT32_MAX) : 1;

	words(in,
	      count_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)) +
		      count * (1 + count_of(format & (PERF_FORMAT_ID | LOST_COUNT))));
}

static void skip_branches(struct reader *in, uint64_t type)
{
	uint64_t count = min_u64(reader_u64(in), UINT32_MAX);

	words(in, !!(type & HARDWARE_INDEX) + count * (3 + !!(type & BRANCH_COUNTERS)));
}

static void read_registers(struct stack_copy *copy, const struct architecture *target,
			   struct reader *in, uint64_t mask)
{
	uint64_t abi = reader_u64(in);
	struct reader values = words(in, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : count_of(mask));

	if (target && abi == PERF_SAMPLE_REGS_ABI_64 && !in->failed)
		registers_from_perf(&copy->registers, target, values.at, mask);
	if (target && copy->registers.pc && copy->registers.known & BIT(target->stack_pointer))
		copy->target = target;
}

bool perf_sample_read(struct perf_sample *sample, const struct perf_header *header,
		      struct reader in)
{
	uint32_t index = event_of_sample(header, in);
	const struct perf_event_attr *event = &header->events.items[index];
	uint64_t type = event->sample_type;

	*sample = (struct perf_sample){.event = index};
	optional(&in, type, PERF_SAMPLE_IDENTIFIER);
	sample->pc = optional(&in, type, PERF_SAMPLE_IP);
	sample->pid = type & PERF_SAMPLE_TID ? reader_u32(&in) : 0;
	sample->thread = type & PERF_SAMPLE_TID ? reader_u32(&in) : 0;
	sample->time = optional(&in, type, PERF_SAMPLE_TIME);
	words(&in, count_of(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
				    PERF_SAMPLE_CPU)));
	sample->period = type & PERF_SAMPLE_PERIOD ? reader_u64(&in) : event->sample_period;
	if (type & PERF_SAMPLE_READ)
		skip_counters(&in, event->read_format);
	sample->chain = words(&in, optional(&in, type, PERF_SAMPLE_CALLCHAIN));
	if (type & PERF_SAMPLE_RAW)
		reader_take(&in, reader_u32(&in));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&in, event->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		read_registers(&sample->copy, header->target, &in, event->sample_regs_user);

	uint64_t room = optional(&in, type, PERF_SAMPLE_STACK_USER);

	sample->copy.bytes = reader_take(&in, room);
	sample->copy.size = room ? min_u64(reader_u64(&in), room) : 0;
	if (!room)
		sample->copy.target = NULL;
	return !in.failed;
}

uint64_t perf_record_time(const struct perf_header *header, struct reader in)
{
	const struct perf_event_attr *event = header->events.items;
	size_t size = reader_left(&in);

	if (event->sample_type & PERF_SAMPLE_IDENTIFIER && size >= WORD)
		event += event_with_id(header, load_u64(in.at + size - WORD));

	/* These fields end the record. */
	size_t from_end =
		WORD * count_of(event->sample_type &
				(PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
				 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));

	return event->sample_id_all && event->sample_type & PERF_SAMPLE_TIME && from_end <= size
		       ? load_u64(in.at + size - from_end)
		       : 0;
}
