#include "tools/commands/record/writer.h"

#include "dwarfgen/formats/profile.h"
#include "tools/native/loaded-modules.h"

#include <errno.h>

void profile_writer_init(struct profile_writer *writer, FILE *out, pid_t pid, uint64_t interval)
{
	struct profile_header header = {PROFILE_MAGIC, PROFILE_VERSION, sizeof header,
					(uint32_t)pid, interval};

	*writer = (struct profile_writer){.out = out};
	fwrite(&header, sizeof header, 1, out);
	fflush(out);
}

static void begin_record(struct writer *record, const void *head, size_t size)
{
	record->size = 0;
	writer_bytes(record, head, size);
}

static void end_record(struct writer *record)
{
	if (record->error)
		out_of_memory();
	((struct profile_record *)record->bytes)->size = (uint32_t)record->size;
}

/* Writes the record unless the table has it. Returns its number there. */
static uint32_t write_once(struct profile_writer *writer, struct intern_table *table)
{
	uint32_t number;

	end_record(&writer->record);
	if (intern_new(table, writer->record.bytes, writer->record.size, &number))
		fwrite(writer->record.bytes, writer->record.size, 1, writer->out);
	return number;
}

void profile_write_thread(struct profile_writer *writer, pid_t thread, const char *name)
{
	struct profile_thread head = {{PROFILE_THREAD, 0}, (uint32_t)thread};

	begin_record(&writer->record, &head, sizeof head);
	writer_string(&writer->record, name);
	write_once(writer, &writer->thread_names);
}

static uint32_t write_call(struct profile_writer *writer, const struct stack_frame *frame,
			   const struct runtime_call *call)
{
	struct profile_call head = {
		{PROFILE_CALL, 0},    call->kind,   call->is_inlined ? PROFILE_CALL_INLINED : 0,
		call->line,	      call->column, call->declared_line,
		call->declared_column};
	const char *file = frame->module ? frame->module->path : call->file;

	head.flags |= frame->module ? PROFILE_CALL_NATIVE : 0;
	begin_record(&writer->record, &head, sizeof head);
	writer_string(&writer->record, call->name ?: "");
	writer_string(&writer->record, file ?: "");
	return write_once(writer, &writer->calls);
}

void profile_write_sample(struct profile_writer *writer, pid_t thread, uint32_t ticks,
			  const struct stack *stack)
{
	struct profile_sample head = {{PROFILE_NAMED_SAMPLE, 0}, (uint32_t)thread, ticks};

	begin_record(&writer->sample, &head, sizeof head);
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct stack_frame *frame = &stack->frames.items[i];

		for (uint32_t k = 0; k < frame->call_count; k++)
			writer_u32(&writer->sample,
				   write_call(writer, frame, &frame_calls(stack, frame)[k]));
	}
	end_record(&writer->sample);
	fwrite(writer->sample.bytes, writer->sample.size, 1, writer->out);
	fflush(writer->out);
	writer->ticks += ticks;
	writer->cut_ticks += stack->end ? ticks : 0;
}

int profile_writer_finish(struct profile_writer *writer, uint64_t lost_ticks)
{
	struct profile_lost lost = {
		{PROFILE_LOST, sizeof lost}, lost_ticks, PROFILE_SOURCE_OUTSIDE};
	struct profile_record last = {PROFILE_END, sizeof last};

	fwrite(&lost, sizeof lost, 1, writer->out);
	fwrite(&last, sizeof last, 1, writer->out);

	int error = ferror(writer->out) ? EIO : 0;

	if (fclose(writer->out) != 0)
		error = errno;
	intern_deinit(&writer->calls);
	intern_deinit(&writer->thread_names);
	writer_deinit(&writer->record);
	writer_deinit(&writer->sample);
	return error;
}
