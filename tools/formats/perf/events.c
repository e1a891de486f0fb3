#include "tools/formats/perf/events.h"

#include "dwarfgen/base/clock.h"
#include "runtimes/support/parse.h"
#include "tools/formats/perf/jit-files.h"
#include "tools/formats/perf/records.h"
#include "tools/support/read-losses.h"

enum { HAS_BUILD_ID = 1 << 14, FORK_BEFORE_EXEC = 1 << 13 };

#define NO_EVENT UINT32_MAX
#define KERNEL_START (UINT64_C(1) << 63)

/* A child shares the mappings that its parent had at the fork. */
struct mapping_link {
	struct mapping_event mapping;
	const struct mapping_link *earlier;
};

struct process {
	const struct mapping_link *newest, *told; /* The sink has those up to the second. */
	bool is_told;				  /* Only a process with samples is. */
	uint64_t other_threads;			  /* Beside the first, as far as they are known. */
	struct jit_files files;
};

struct reading {
	struct perf_header header;
	const struct event_sink *sink;
	struct intern_table processes, thread_names, texts;
	ARRAY(void *) links;
	ARRAY(uint64_t) pcs;
	uint32_t current; /* The process that the sink is at. */

	uint32_t event; /* The one whose samples count. */
	uint64_t sample_count, period_sum, tick, spare_period;
	uint64_t other_samples, damaged;
	bool has_trace;
};

static struct process *process_of(struct reading *reading, uint32_t pid)
{
	return intern_value_of(&reading->processes, &pid, sizeof pid);
}

static void enter(struct reading *reading, uint32_t pid)
{
	if (reading->current != pid)
		EMIT(reading->sink, EVENT_PROCESS, .process = pid);
	reading->current = pid;
}

static struct process *start_anew(struct reading *reading, uint32_t pid)
{
	struct process *process = process_of(reading, pid);

	if (process->is_told) {
		enter(reading, pid);
		EMIT(reading->sink, .kind = EVENT_PROCESS_END);
	}
	jit_files_deinit(&process->files);
	*process = (struct process){0};
	return process;
}

static const char **name_of(struct reading *reading, uint32_t thread)
{
	return intern_value_of(&reading->thread_names, &thread, sizeof thread);
}

static void name_thread(struct reading *reading, uint32_t thread, const char *name)
{
	*name_of(reading, thread) = intern_string(&reading->texts, name);
	if (name)
		EMIT(reading->sink, EVENT_THREAD, .thread = {thread, name});
}

static bool take_name(struct reading *reading, uint16_t misc, struct reader in)
{
	uint32_t pid = reader_u32(&in);
	uint32_t thread = reader_u32(&in);
	const char *name = in.failed ? NULL : take_string(&in);

	if (name && misc & PERF_RECORD_MISC_COMM_EXEC)
		start_anew(reading, pid);
	if (name)
		name_thread(reading, thread, name);
	return name;
}

static bool take_task(struct reading *reading, const struct perf_record *record, struct reader in)
{
	uint32_t pid = reader_u32(&in);
	uint32_t parent_pid = reader_u32(&in);
	uint32_t thread = reader_u32(&in);
	uint32_t parent_thread = reader_u32(&in);
	struct process *process = process_of(reading, pid);

	if (in.failed)
		return false;
	if (record->head.type == PERF_RECORD_EXIT) {
		if (thread == pid && !process->other_threads)
			start_anew(reading, pid);
		process->other_threads -= thread != pid && process->other_threads;
		return true;
	}
	name_thread(reading, thread, *name_of(reading, parent_thread));
	if (pid == parent_pid) {
		process->other_threads++;
	} else if (!(record->head.misc & FORK_BEFORE_EXEC)) {
		start_anew(reading, pid)->newest = process_of(reading, parent_pid)->newest;
		jit_files_inherit(&process->files, &process_of(reading, parent_pid)->files,
				  parent_pid, record->time);
	}
	return true;
}

static void find_build_id(struct reading *reading, struct mapping_event *mapping,
			  const uint8_t *in_record)
{
	uint32_t number =
		intern_find(&reading->header.build_ids, mapping->path, strlen(mapping->path));
	const struct perf_build_id *id =
		number == NOT_INTERNED ? NULL : intern_value(&reading->header.build_ids, number);

	if (in_record) {
		mapping->build_id_size = min_u64(*in_record, sizeof id->bytes);
		mapping->build_id = intern_key(&reading->texts,
					       intern(&reading->texts, in_record + sizeof(uint32_t),
						      mapping->build_id_size));
	} else if (id) {
		mapping->build_id = id->bytes;
		mapping->build_id_size = id->size;
	}
}

/* Not anonymous memory, nor what stands in for that. */
static bool is_file(const char *path)
{
	return !strcmp(path, "[vdso]") ||
	       (*path == '/' && !after_prefix(path, "//anon") && !after_prefix(path, "/memfd:") &&
		!after_prefix(path, "/dev/") && !after_prefix(path, "/anon_hugepage") &&
		!after_prefix(path, "/SYSV"));
}

static bool take_mapping(struct reading *reading, struct perf_event_header head, struct reader in)
{
	enum { IDENTITY_SIZE = 24, PROTECTION_SIZE = 8 };
	uint32_t pid = (uint32_t)reader_u64(&in);
	struct mapping_link link = {
		.mapping = {.start = reader_u64(&in), .time = reading->header.written}};
	uint64_t size = reader_u64(&in);

	link.mapping.end = link.mapping.start + size;
	link.mapping.file_offset = reader_u64(&in);

	const uint8_t *identity = head.type == PERF_RECORD_MMAP2
					  ? reader_take(&in, IDENTITY_SIZE + PROTECTION_SIZE)
					  : NULL;
	const char *path = in.failed ? NULL : intern_string(&reading->texts, take_string(&in));

	if (!path || link.mapping.end > KERNEL_START || link.mapping.end <= link.mapping.start ||
	    head.misc & PERF_RECORD_MISC_MMAP_DATA)
		return path;

	struct process *process = process_of(reading, pid);

	if (is_jitdump_path(path)) {
		jit_files_add_dump(&process->files, path, pid);
	} else if (is_file(path)) {
		link.mapping.path = path;
		find_build_id(reading, &link.mapping, head.misc & HAS_BUILD_ID ? identity : NULL);
	}
	link.earlier = process->newest;
	ARRAY_PUSH(&reading->links, copy_array(&link, 1, sizeof link));
	process->newest = reading->links.items[reading->links.count - 1];
	return true;
}

static void bring_up_to_date(struct reading *reading, const struct perf_sample *sample)
{
	static const struct mapping_event kernel = {KERNEL_START, UINT64_MAX, .path = "[kernel]"};
	struct process *process = process_of(reading, sample->pid);
	ARRAY(const struct mapping_event *) untold = {0};

	enter(reading, sample->pid);
	if (!process->is_told) {
		EMIT(reading->sink, EVENT_MAPPING, .mapping = &kernel);
		EMIT(reading->sink, EVENT_TARGET, .target = reading->header.target);
	}
	process->is_told = true;
	for (const struct mapping_link *link = process->newest; link != process->told;
	     link = link->earlier)
		ARRAY_PUSH(&untold, &link->mapping);
	while (untold.count--)
		EMIT(reading->sink, EVENT_MAPPING, .mapping = untold.items[untold.count]);
	free(untold.items);
	process->told = process->newest;
	jit_files_read_until(&process->files, &reading->header, sample->pid, sample->time,
			     reading->sink);
}

/* The kernel's frames become one. With a copy of the stack, that gives all the others. */
static void list_addresses(struct reading *reading, const struct perf_sample *sample)
{
	bool is_in_kernel = sample->pc >= KERNEL_START;
	bool is_first = true;

	reading->pcs.count = 0;
	if (is_in_kernel)
		ARRAY_PUSH(&reading->pcs, sample->pc);
	if (sample->copy.target)
		return;
	for (struct reader in = sample->chain; reader_left(&in);) {
		uint64_t pc = reader_u64(&in);

		if (pc >= KERNEL_START)
			continue;
		/* The first is where the thread stands, and would be taken for a return address. */
		ARRAY_PUSH(&reading->pcs, pc + (is_first && is_in_kernel));
		is_first = false;
	}
	if (!reading->pcs.count)
		ARRAY_PUSH(&reading->pcs, sample->pc);
}

static bool counts_time(const struct perf_event_attr *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* A tick is a period of the average length, and perf weighs each sample by its own. */
static void choose_tick(struct reading *reading, const struct perf_sample *sample)
{
	const struct perf_event_attr *event = &reading->header.events.items[reading->event];

	reading->tick = max_u64(reading->sample_count ? reading->period_sum / reading->sample_count
						      : sample->period,
				1);
	EMIT(reading->sink, EVENT_INTERVAL,
	     .interval = counts_time(event)		     ? reading->tick
			 : event->freq && event->sample_freq ? SECOND / event->sample_freq
							     : 0);
}

static bool take_sample(struct reading *reading, struct reader in)
{
	struct perf_sample sample;

	if (!perf_sample_read(&sample, &reading->header, in))
		return false;
	if (reading->event == NO_EVENT)
		reading->event = sample.event;
	if (sample.event != reading->event) {
		reading->other_samples++;
		return true;
	}
	if (!reading->tick)
		choose_tick(reading, &sample);

	uint64_t period = reading->spare_period + (sample.period ?: 1);

	reading->spare_period = period % reading->tick;
	if (period < reading->tick)
		return true;
	bring_up_to_date(reading, &sample);
	list_addresses(reading, &sample);
	EMIT(reading->sink, EVENT_SAMPLE,
	     .sample =
		     &(struct sample_event){.pcs = reading->pcs.items,
					    .pc_count = reading->pcs.count,
					    .copy = sample.copy.target ? &sample.copy : NULL,
					    .thread = sample.thread,
					    .ticks = min_u64(period / reading->tick, UINT32_MAX)});
	return true;
}

static bool take(struct reading *reading, const struct perf_record *record)
{
	struct reader in = record->body;

	switch (record->head.type) {
	case PERF_RECORD_SAMPLE:
		return take_sample(reading, in);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return take_mapping(reading, record->head, in);
	case PERF_RECORD_COMM:
		return take_name(reading, record->head.misc, in);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return take_task(reading, record, in);
	case PERF_RECORD_LOST:
		reader_u64(&in);
		EMIT(reading->sink, EVENT_LOSS, .lost_count = reader_u64(&in));
		return !in.failed;
	default:
		reading->has_trace |= record->head.type == RECORD_AUXTRACE;
		return true;
	}
}

static void take_record(void *context, const struct perf_record *record)
{
	((struct reading *)context)->damaged += !take(context, record);
}

static void survey_record(void *context, const struct perf_record *record)
{
	struct reading *reading = context;
	struct perf_sample sample;

	if (record->head.type != PERF_RECORD_SAMPLE ||
	    !perf_sample_read(&sample, &reading->header, record->body) ||
	    sample.event > reading->event)
		return;
	if (sample.event < reading->event)
		reading->sample_count = reading->period_sum = 0;
	reading->event = sample.event;
	reading->sample_count++;
	reading->period_sum += sample.period;
}

/* A first pass finds the first event that has samples, and their average period. */
static bool needs_survey(const struct perf_header *header)
{
	const struct perf_event_attr *first = header->events.items;

	for (size_t i = 1; i < header->events.count; i++)
		if (first[i].type != PERF_TYPE_SOFTWARE || first[i].config != PERF_COUNT_SW_DUMMY)
			return true;
	return first->freq && !counts_time(first);
}

static void warn_of_the_rest(const struct reading *reading, uint64_t end)
{
	const struct perf_header *header = &reading->header;
	const struct perf_event_attr *event =
		&header->events.items[reading->event == NO_EVENT ? 0 : reading->event];
	const char *path = header->path;

	if (header->is_cut || end < header->data_end)
		warning("%s is cut short or damaged at byte %" PRIu64 "; this is all before that",
			path, end);
	if (reading->damaged)
		warning("%s: skipped %" PRIu64 " damaged record%s", path, reading->damaged,
			plural(reading->damaged));
	if (reading->other_samples)
		warning("%s: only its first event is read, and not the %" PRIu64
			" sample%s of others",
			path, reading->other_samples, plural(reading->other_samples));
	if (reading->has_trace)
		warning("%s: its hardware trace is not read", path);
	if (event->sample_type & PERF_SAMPLE_BRANCH_STACK)
		warning("%s: its branch stacks are not read; for callers, use --call-graph fp or "
			"dwarf",
			path);
	if (event->sample_type & PERF_SAMPLE_READ)
		warning("%s: the counters in its samples are not read", path);
	if (event->sample_type & PERF_SAMPLE_STACK_USER && !header->target)
		warning("%s: its stacks are of an architecture that is not read", path);
}

int perf_data_read(int fd, const char *path, const struct event_sink *sink)
{
	struct reading reading = {.sink = sink,
				  .processes.value_size = sizeof(struct process),
				  .thread_names.value_size = sizeof(const char *),
				  .event = NO_EVENT};
	int status = perf_header_read(&reading.header, fd, path);

	if (status == EXIT_SUCCESS && needs_survey(&reading.header))
		perf_records_read(&reading.header, fd, survey_record, &reading);
	if (status == EXIT_SUCCESS)
		warn_of_the_rest(&reading,
				 perf_records_read(&reading.header, fd, take_record, &reading));
	for (uint32_t i = 0; i < intern_count(&reading.processes); i++)
		jit_files_deinit(&((struct process *)intern_value(&reading.processes, i))->files);
	for (size_t i = 0; i < reading.links.count; i++)
		free(reading.links.items[i]);
	free(reading.links.items);
	free(reading.pcs.items);
	intern_deinit(&reading.processes);
	intern_deinit(&reading.thread_names);
	intern_deinit(&reading.texts);
	perf_header_deinit(&reading.header);
	return status;
}
