/* A simple model of the registry, and a mock debugger that holds the library to the protocol.
 *
 * Each call is made on the library, and on the model if it succeeds. Functions are samples. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include "tests/unit/sample.h"

struct jit_entry {
	struct jit_entry *next, *previous;
	const void *image;
	uint64_t size;
};

/* The one after the gate, whose image has no registered code. */
const struct jit_entry *first_jit_entry(void);

/* Puts a breakpoint on the hook, or takes it away. */
void mock_debugger_listen(bool listening);
size_t mock_debugger_stops(void);

/* If set, it is called with each image that is announced. */
extern void (*mock_debugger_observer)(const struct jit_entry *entry);

/* What its stops take by the library's clock, in nanoseconds. At first they take nothing. */
struct stop_prices {
	long each, per_image;
	long withdrawal_percent;
};

static inline long stop_price(struct stop_prices prices, size_t images)
{
	return prices.each + prices.per_image * (long)images;
}

void mock_debugger_charge(struct stop_prices new_prices);
long mock_debugger_time(void);

/* The list holds just the images that were announced, each as it was then. */
void assert_all_was_announced(void);

struct modelled {
	uint64_t start;
	uint32_t size, number;
	bool parked;
};

struct model {
	ARRAY(struct modelled) functions; /* In no order. */
	uint32_t next_number;
};

extern struct model model;

int model_add(uint64_t start, uint32_t size);
int model_add_many(const struct modelled *places, size_t count);
void model_remove(size_t index);
void model_remove_range(uint64_t start, uint64_t size);
int model_will_move(size_t index, bool parks);
int model_move(size_t index, uint64_t to);

/* Removes everything, and stops listening. */
int model_reset(void **state);

/* The images hold the model's functions and nothing else, and do not overlap. Returns how many
 * images have code. Unless pages_may_be_empty, each has code on all its pages. */
size_t assert_images_match_model(bool pages_may_be_empty);

#endif
