#include "runtimes/hotspot/stub-names.h"

enum { MOST_STUBS = 4096 };

static bool find_name(const struct hotspot *vm, const struct stub_names *names, uint64_t address,
		      char *name, size_t size)
{
	for (size_t i = 0; i < names->records.count; i++)
		if (address >= names->records.items[i].start &&
		    address < names->records.items[i].end)
			return hotspot_read_text(vm, names->records.items[i].name, name, size);
	return false;
}

static void read_list(const struct hotspot *vm, struct stub_names *names)
{
	struct stub_record record = {.next = names->newest};
	char name[sizeof "call_stub"];

	names->records.count = 0;
	while (record.next && names->records.count < MOST_STUBS &&
	       memory_read(vm->memory, record.next, &record, sizeof record))
		ARRAY_PUSH(&names->records, record);
	if (!find_name(vm, names, peek_word(vm, vm->layout.call_stub_return), name, sizeof name) ||
	    strcmp(name, "call_stub") != 0)
		names->records.count = 0;
}

bool hotspot_stub_name(const struct hotspot *vm, struct stub_names *names, uint64_t address,
		       char *name, size_t size)
{
	uint64_t newest = names->list ? peek_word(vm, names->list) : 0;

	if (newest != names->newest) {
		names->newest = newest;
		read_list(vm, names);
	}
	return find_name(vm, names, address, name, size);
}
