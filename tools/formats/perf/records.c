#include "tools/formats/perf/records.h"

#include "dwarfgen/base/sort.h"
#include "tools/support/progress.h"

#include <stdio.h>
#include <unistd.h>

/* A file with no rounds is taken as if one ended after this many bytes. */
enum { LONGEST_ROUND = 1 << 27 };

struct waiting {
	uint64_t time;
	struct perf_event_header *record;
};

struct queue {
	ARRAY(struct waiting) list;
	uint64_t latest, latest_of_last_round, round_size;
	void (*take)(void *context, const struct perf_record *record);
	void *context;
};

static struct reader body_of(const struct perf_event_header *record)
{
	return reader_over(record + 1, record->size - sizeof *record);
}

static void give_until(struct queue *queue, uint64_t time)
{
	struct waiting *list = queue->list.items;
	size_t given = 0;

	if (!SORT_BY(list, queue->list.count, time))
		out_of_memory();
	for (; given < queue->list.count && list[given].time <= time; given++) {
		queue->take(queue->context,
			    &(struct perf_record){*list[given].record, list[given].time,
						  body_of(list[given].record)});
		free(list[given].record);
	}
	queue->list.count -= given;
	if (given)
		memmove(list, list + given, queue->list.count * sizeof *list);
}

static void end_round(struct queue *queue)
{
	give_until(queue, queue->latest_of_last_round);
	queue->latest_of_last_round = queue->latest;
	queue->round_size = 0;
}

static void enqueue(struct queue *queue, const struct perf_header *header,
		    struct perf_event_header *record)
{
	struct perf_sample sample;
	uint64_t time = 0;

	if (record->type == PERF_RECORD_SAMPLE)
		time = perf_sample_read(&sample, header, body_of(record)) ? sample.time : 0;
	else if (record->type < PERF_RECORD_MAX)
		time = perf_record_time(header, body_of(record));
	ARRAY_PUSH(&queue->list, (struct waiting){time, record});
	queue->latest = max_u64(queue->latest, time);
	queue->round_size += record->size + sizeof(struct waiting);
	if (record->type == RECORD_FINISHED_ROUND || queue->round_size > LONGEST_ROUND)
		end_round(queue);
}

/* To free(). NULL where no whole record follows. */
static struct perf_event_header *read_record(FILE *in, uint64_t left)
{
	struct perf_event_header head;

	if (!fread_unlocked(&head, sizeof head, 1, in) || head.size < sizeof head ||
	    head.size > left)
		return NULL;

	struct perf_event_header *record = reallocate(NULL, head.size, 1);

	*record = head;
	if (fread_unlocked(record + 1, 1, head.size - sizeof head, in) == head.size - sizeof head)
		return record;
	free(record);
	return NULL;
}

uint64_t perf_records_read(const struct perf_header *header, int fd,
			   void (*take)(void *context, const struct perf_record *record),
			   void *context)
{
	enum { BUFFER_SIZE = 1 << 18, RECORDS_BETWEEN_PROGRESS = 1024 };
	struct queue queue = {.take = take, .context = context};
	uint64_t offset = header->data_start;
	FILE *in = fdopen(dup(fd), "r");
	char *buffer = allocate(BUFFER_SIZE, 1);
	struct perf_event_header *record;

	if (!in)
		out_of_memory();
	setvbuf(in, buffer, _IOFBF, BUFFER_SIZE);
	fseeko(in, (off_t)offset, SEEK_SET);
	for (uint64_t count = 0; (record = read_record(in, header->data_end - offset)); count++) {
		struct reader body = body_of(record);

		offset += record->size;
		/* A hardware trace follows its record. */
		if (record->type == RECORD_AUXTRACE) {
			offset += min_u64(reader_u64(&body), header->data_end - offset);
			fseeko(in, (off_t)offset, SEEK_SET);
		}
		enqueue(&queue, header, record);
		if (count % RECORDS_BETWEEN_PROGRESS == 0)
			progress("Reading", header->path, offset, header->data_end);
	}
	give_until(&queue, UINT64_MAX);
	free(queue.list.items);
	fclose(in);
	free(buffer);
	return offset;
}
