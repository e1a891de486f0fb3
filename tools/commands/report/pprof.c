/* The Profile message of pprof's profile.proto, compressed as its readers expect. */
#include "tools/commands/report/output.h"

#include "tools/support/command.h"
#include "tools/support/text.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

/* The numbers of each message's fields. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum {
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, ONLY_MAPPING = 1 };

struct pprof {
	const struct report *report;
	gzFile out;
	struct intern_table strings, locations;
	bool *has_function;
};

static void put_number(struct writer *message, unsigned field, uint64_t value)
{
	writer_uleb(message, field << 3 | WIRE_NUMBER);
	writer_uleb(message, value);
}

/* Takes over the inner one. */
static void put_message(struct writer *message, unsigned field, struct writer inner)
{
	if (inner.error)
		out_of_memory();
	writer_uleb(message, field << 3 | WIRE_BYTES);
	writer_uleb(message, inner.size);
	if (inner.size)
		writer_bytes(message, inner.bytes, inner.size);
	writer_deinit(&inner);
}

static void write_out(struct pprof *pprof, struct writer fields)
{
	if (fields.error)
		out_of_memory();
	gzwrite(pprof->out, fields.bytes, (unsigned)fields.size);
	writer_deinit(&fields);
}

static void write_message(struct pprof *pprof, unsigned field, struct writer inner)
{
	struct writer whole = {0};

	put_message(&whole, field, inner);
	write_out(pprof, whole);
}

/* Readers refuse text that is not UTF-8, and print the rest as it is. */
static uint64_t string_index(struct pprof *pprof, const char *text)
{
	uint32_t index;

	if (intern_new(&pprof->strings, text, strlen(text), &index)) {
		char *shown = printable_text(text);

		write_message(pprof, PROFILE_STRING,
			      (struct writer){(uint8_t *)shown, strlen(shown), .on_heap = true});
	}
	return index;
}

static void write_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
	struct writer type = {0};

	put_number(&type, TYPE_NAME, string_index(pprof, name));
	put_number(&type, TYPE_UNIT, string_index(pprof, unit));
	write_message(pprof, field, type);
}

static uint64_t function_id(struct pprof *pprof, uint32_t number)
{
	const struct report_function *function = report_function(pprof->report, number);
	struct writer message = {0};

	if (!pprof->has_function[number]) {
		pprof->has_function[number] = true;
		put_number(&message, FUNCTION_ID, number + 1);
		put_number(&message, FUNCTION_NAME, string_index(pprof, function->name));
		put_number(&message, FUNCTION_FILE, string_index(pprof, function->file ?: ""));
		put_number(&message, FUNCTION_LINE, function->line);
		write_message(pprof, PROFILE_FUNCTION, message);
	}
	return number + 1;
}

/* A location is a physical frame, with its inlined calls first. */
static uint64_t location_id(struct pprof *pprof, const struct sampled_frame *frames, size_t count)
{
	struct writer location = {0};
	uint32_t number;

	if (!intern_new(&pprof->locations, frames, count * sizeof *frames, &number))
		return number + 1;
	put_number(&location, LOCATION_ID, number + 1);
	put_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
	for (size_t i = 0; i < count; i++) {
		struct writer line = {0};

		put_number(&line, LINE_FUNCTION, function_id(pprof, frames[i].function));
		put_number(&line, LINE_NUMBER, frames[i].line);
		put_message(&location, LOCATION_LINE, line);
	}
	write_message(pprof, PROFILE_LOCATION, location);
	return number + 1;
}

static void put_label(struct pprof *pprof, struct writer *sample, const char *key, unsigned field,
		      uint64_t value)
{
	struct writer label = {0};

	put_number(&label, LABEL_KEY, string_index(pprof, key));
	put_number(&label, field, value);
	put_message(sample, SAMPLE_LABEL, label);
}

static void write_sample(struct pprof *pprof, uint32_t number)
{
	const struct report *report = pprof->report;
	const struct framed_stack *stack = intern_key(&report->framed_stacks, number);
	const char *thread_name = report_thread_name(report, stack->thread);
	size_t depth = framed_stack_depth(report, number);
	struct writer sample = {0}, locations = {0}, values = {0};

	for (size_t first = 0, end = 1; first < depth; first = end++) {
		while (end < depth && stack->frames[end - 1].is_inlined)
			end++;
		writer_uleb(&locations, location_id(pprof, stack->frames + first, end - first));
	}
	writer_uleb(&values, framed_stack_ticks(report, number));
	writer_uleb(&values, framed_stack_ticks(report, number) * report->interval);
	put_message(&sample, SAMPLE_LOCATIONS, locations);
	put_message(&sample, SAMPLE_VALUES, values);
	put_label(pprof, &sample, "kind", LABEL_TEXT,
		  string_index(pprof, tick_kind_term(stack->frames->kind)));
	if (stack->thread)
		put_label(pprof, &sample, "thread_id", LABEL_NUMBER, stack->thread);
	if (thread_name)
		put_label(pprof, &sample, "thread_name", LABEL_TEXT,
			  string_index(pprof, thread_name));
	write_message(pprof, PROFILE_SAMPLE, sample);
}

static void write_head(struct pprof *pprof)
{
	struct writer mapping = {0}, period = {0};

	string_index(pprof, "");
	write_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	write_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	put_number(&period, PROFILE_PERIOD, pprof->report->interval);
	write_out(pprof, period);
	/* It tells pprof that nothing is left to symbolize. */
	put_number(&mapping, MAPPING_ID, ONLY_MAPPING);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		put_number(&mapping, field, true);
	write_message(pprof, PROFILE_MAPPING, mapping);
}

int print_pprof(const struct report *report)
{
	struct pprof pprof = {report, gzdopen(dup(STDOUT_FILENO), "w"),
			      .has_function =
				      allocate(intern_count(&report->functions), sizeof(bool))};

	if (pprof.out) {
		write_head(&pprof);
		for (uint32_t i = 0; i < intern_count(&report->framed_stacks); i++)
			write_sample(&pprof, i);
	}
	intern_deinit(&pprof.strings);
	intern_deinit(&pprof.locations);
	free(pprof.has_function);
	return gzclose(pprof.out) == Z_OK ? EXIT_SUCCESS
					  : failure("cannot write the output: %s", strerror(errno));
}
