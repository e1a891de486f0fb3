/* WebAssembly's compiled functions. They lie outside the heap, and C++ objects describe them.
 *
 * V8 exports nothing about those objects. The way to a function's leads from the instance in its
 * frame to the module, and through whichever of the module's members holds code that points back
 * at the module. */
#ifndef RUNTIMES_V8_HEAP_WASM_H
#define RUNTIMES_V8_HEAP_WASM_H

#include "runtimes/v8/heap/scripts.h"
#include "runtimes/v8/heap/wasm-names.h"

struct wasm_module {
	uint64_t address; /* Of its NativeModule. */
	uint64_t bytes, size;
	uint64_t bytes_holder;	     /* Where it keeps those two. */
	const struct script *script; /* May be NULL. */
	struct wasm_names names;
};

struct wasm_code {
	uint64_t start, size;
	uint64_t address; /* Of its WasmCode. */
	uint32_t module;  /* Its number among the modules. */
	int32_t function; /* Its index in the module, or -1 for a stub. */
	const char *tier;
};

enum { RECENT_WASM_CODE = 256 };

struct wasm {
	struct intern_table modules;
	struct wasm_code recent[RECENT_WASM_CODE]; /* Each is checked when it is used. */
	size_t found;
};

void wasm_init(struct wasm *wasm);
void wasm_deinit(struct wasm *wasm);

bool wasm_recall(struct wasm *wasm, struct heap *heap, uint64_t address, struct wasm_code *code);

/* Looks for the code at an address in the module of instance, which may be any word. */
bool wasm_search(struct wasm *wasm, struct heap *heap, struct scripts *scripts, uint64_t instance,
		 uint64_t address, struct wasm_code *code);

/* Gives the functions at an instruction, innermost first, and returns how many: at least one. */
size_t wasm_functions_at(struct heap *heap, const struct wasm_code *code, uint64_t address,
			 int32_t *functions, size_t room);

static inline struct wasm_module *wasm_module(const struct wasm *wasm, uint32_t number)
{
	return intern_value(&wasm->modules, number);
}

#endif
