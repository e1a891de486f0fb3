#include "runtimes/v8/heap/translations.h"

enum { BEGIN = 'B', INTERPRETED = 'I', BUILTIN = 'J', MATCH = 'M', INVALID = 0 };

enum { MOST_OPERANDS = 9, MOST_INSTRUCTIONS = 1 << 17 };

struct operation {
	char role;
	uint64_t operands[MOST_OPERANDS];
};

/* The sign is in the lowest bit. */
static int32_t signed_operand(uint64_t operand)
{
	int32_t size = (int32_t)(operand >> 1 & INT32_MAX);

	return operand & 1 ? -size : size;
}

static bool can_match(const struct translation_format *format)
{
	return strchr(format->roles, MATCH);
}

static struct operation read_operation(const struct translation_format *format,
				       struct byte_stream *in)
{
	size_t opcode_count = strlen(format->roles);
	size_t opcode = can_match(format) ? stream_byte(in) : stream_byte(in) >> 1;
	struct operation operation = {.role = INVALID};

	if (opcode < opcode_count) {
		operation.role = format->roles[opcode];
		for (int i = 0; i < format->operand_counts[opcode] - '0'; i++)
			operation.operands[i] = stream_number(in);
	} else if (can_match(format)) {
		/* The bytes that are no opcode are a short form. */
		operation = (struct operation){MATCH, {opcode - opcode_count}};
	}
	if (in->failed)
		operation.role = INVALID;
	return operation;
}

struct translation {
	const struct translation_format *format;
	struct byte_stream own, earlier;
	uint64_t left_to_match;
	uint64_t lag; /* The instructions by which earlier is behind. */
};

/* A match stands for the instructions that have the same indexes in the earlier translation. */
static struct operation next_operation(struct translation *in)
{
	if (!in->left_to_match) {
		struct operation operation = read_operation(in->format, &in->own);

		if (operation.role != MATCH) {
			in->lag++;
			return operation;
		}
		in->left_to_match = operation.operands[0];
	}
	for (; in->lag; in->lag--)
		read_operation(in->format, &in->earlier);
	in->left_to_match--;
	return read_operation(in->format, &in->earlier);
}

size_t translation_read(struct heap *heap, uint64_t array, int32_t offset,
			struct translated_frame *frames, size_t room)
{
	struct translation in = {.format = &heap->layout.release->translations, .lag = 1};
	bool matches = can_match(in.format);

	stream_open_array(&in.own, heap, array);
	in.earlier = in.own;
	in.own.at += (uint32_t)offset;

	/* Its operands: how far back the earlier one is, if any; all frames; those of functions. */
	struct operation begin = read_operation(in.format, &in.own);
	uint64_t distance = matches ? begin.operands[0] : 0;
	size_t wanted = (uint32_t)signed_operand(begin.operands[1 + matches]), count = 0;

	if (begin.role != BEGIN || wanted > room || distance > (uint32_t)offset)
		return 0;
	in.earlier.at += (uint32_t)offset - distance;
	in.earlier.failed |= !distance;
	for (int fuel = MOST_INSTRUCTIONS; fuel && count < wanted; fuel--) {
		struct operation operation = next_operation(&in);

		if (operation.role == INVALID || operation.role == BEGIN || operation.role == MATCH)
			return 0;
		if (operation.role == INTERPRETED || operation.role == BUILTIN)
			frames[count++] = (struct translated_frame){
				signed_operand(operation.operands[1]),
				operation.role == BUILTIN ? NO_OFFSET
							  : signed_operand(operation.operands[0])};
	}
	return count == wanted ? count : 0;
}
