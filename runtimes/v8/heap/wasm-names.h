/* The names that a WebAssembly module's "name" section gives to its functions. */
#ifndef RUNTIMES_V8_HEAP_WASM_NAMES_H
#define RUNTIMES_V8_HEAP_WASM_NAMES_H

#include "runtimes/v8/heap/objects.h"

/* A module's first word: "\0asm", and version 1. */
#define WASM_HEADER UINT64_C(0x16d736100)

struct wasm_name {
	uint32_t function, size;
	uint64_t address;
};

struct wasm_names {
	bool is_read;
	ARRAY(struct wasm_name) list; /* By function. */
};

void wasm_names_deinit(struct wasm_names *names);

/* To free(). One with no name is called as V8 calls it. bytes and size are the whole module's. */
char *wasm_function_name(struct wasm_names *names, const struct heap *heap, uint64_t bytes,
			 uint64_t size, uint32_t function);

#endif
