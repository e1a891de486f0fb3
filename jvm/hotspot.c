#include "jvm/hotspot.h"

#include "dwarfgen/base/basics.h"

#include <dlfcn.h>

enum { ABSENT = -1, FREE_SEGMENT = 0xff };

/* Later versions of HotSpot make a jmethodID a number. */
enum { LAST_VERSION_WITH_POINTER_IDS = 25 };

static bool ids_are_pointers;

/* Offsets of fields, addresses of static fields, and sizes of types. */
static struct {
	intptr_t heaps, array_length, array_items, heap_memory, heap_segments, segment_shift;
	intptr_t space_low, space_high, block_header_size;
	intptr_t frame_size, frame_complete, code_begin, code_end, code_offset, data_offset;
	intptr_t verified_entry, verified_offset, osr_entry, stub_offset, exception_offset, tier;
	intptr_t interpreter, queue_buffer, queue_end;
	intptr_t codelet_size, codelet_description, codelet_bytecode, codelet_header_size;
	intptr_t const_method, code_size, const_method_size, constants, pool_length;
	intptr_t flags, flag_count, flag_size, flag_name, flag_value, flag_origin;
} layout;

static const struct {
	intptr_t *value;
	const char *name; /* A type, or a type and a field. */
	intptr_t *unless; /* Takes its place in other versions. */
} wanted[] = {
	{&layout.heaps, "CodeCache::_heaps", NULL},
	{&layout.array_length, "GrowableArrayBase::_len", NULL},
	{&layout.array_items, "GrowableArray<int>::_data", NULL},
	{&layout.heap_memory, "CodeHeap::_memory", NULL},
	{&layout.heap_segments, "CodeHeap::_segmap", NULL},
	{&layout.segment_shift, "CodeHeap::_log2_segment_size", NULL},
	{&layout.space_low, "VirtualSpace::_low", NULL},
	{&layout.space_high, "VirtualSpace::_high", NULL},
	{&layout.block_header_size, "HeapBlock", NULL},
	{&layout.frame_size, "CodeBlob::_frame_size", NULL},
	{&layout.frame_complete, "CodeBlob::_frame_complete_offset", NULL},
	{&layout.code_begin, "CodeBlob::_code_begin", &layout.code_offset},
	{&layout.code_end, "CodeBlob::_code_end", &layout.code_offset},
	{&layout.code_offset, "CodeBlob::_code_offset", &layout.code_begin},
	{&layout.data_offset, "CodeBlob::_data_offset", NULL},
	{&layout.verified_entry, "nmethod::_verified_entry_point", &layout.verified_offset},
	{&layout.verified_offset, "nmethod::_verified_entry_offset", &layout.verified_entry},
	{&layout.osr_entry, "nmethod::_osr_entry_point", NULL},
	{&layout.stub_offset, "nmethod::_stub_offset", NULL},
	{&layout.exception_offset, "nmethod::_exception_offset", NULL},
	{&layout.tier, "nmethod::_comp_level", NULL},
	{&layout.interpreter, "AbstractInterpreter::_code", NULL},
	{&layout.queue_buffer, "StubQueue::_stub_buffer", NULL},
	{&layout.queue_end, "StubQueue::_queue_end", NULL},
	{&layout.codelet_size, "InterpreterCodelet::_size", NULL},
	{&layout.codelet_description, "InterpreterCodelet::_description", NULL},
	{&layout.codelet_bytecode, "InterpreterCodelet::_bytecode", NULL},
	{&layout.codelet_header_size, "InterpreterCodelet", NULL},
	{&layout.const_method, "Method::_constMethod", NULL},
	{&layout.code_size, "ConstMethod::_code_size", NULL},
	{&layout.const_method_size, "ConstMethod", NULL},
	{&layout.constants, "ConstMethod::_constants", NULL},
	{&layout.pool_length, "ConstantPool::_length", NULL},
	{&layout.flags, "JVMFlag::flags", NULL},
	{&layout.flag_count, "JVMFlag::numFlags", NULL},
	{&layout.flag_size, "JVMFlag", NULL},
	{&layout.flag_name, "JVMFlag::_name", NULL},
	{&layout.flag_value, "JVMFlag::_addr", NULL},
	{&layout.flag_origin, "JVMFlag::_flags", NULL},
};

#define FIELD(type, object, offset) (*(type const *)((const uint8_t *)(object) + (offset)))

static void note(const char *type, const char *field, intptr_t value)
{
	size_t length = strlen(type);

	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		const char *name = wanted[i].name;

		if (name[0] != type[0] || strncmp(name, type, length) != 0)
			continue;
		if (field ? name[length] == ':' && !strcmp(name + length + 2, field)
			  : !name[length])
			*wanted[i].value = value;
	}
}

static intptr_t exported(void *library, const char *name)
{
	const intptr_t *value = dlsym(library, name);

	return value ? *value : 0;
}

static void read_fields(void *library)
{
	intptr_t stride = exported(library, "gHotSpotVMStructEntryArrayStride");
	intptr_t type = exported(library, "gHotSpotVMStructEntryTypeNameOffset");
	intptr_t field = exported(library, "gHotSpotVMStructEntryFieldNameOffset");
	intptr_t is_static = exported(library, "gHotSpotVMStructEntryIsStaticOffset");
	intptr_t offset = exported(library, "gHotSpotVMStructEntryOffsetOffset");
	intptr_t address = exported(library, "gHotSpotVMStructEntryAddressOffset");

	for (intptr_t entry = exported(library, "gHotSpotVMStructs");
	     entry && FIELD(char *, entry, type); entry += stride)
		note(FIELD(char *, entry, type), FIELD(char *, entry, field),
		     FIELD(intptr_t, entry, FIELD(int32_t, entry, is_static) ? address : offset));
}

static void read_sizes(void *library)
{
	intptr_t stride = exported(library, "gHotSpotVMTypeEntryArrayStride");
	intptr_t type = exported(library, "gHotSpotVMTypeEntryTypeNameOffset");
	intptr_t size = exported(library, "gHotSpotVMTypeEntrySizeOffset");

	for (intptr_t entry = exported(library, "gHotSpotVMTypes");
	     entry && FIELD(char *, entry, type); entry += stride)
		note(FIELD(char *, entry, type), NULL, FIELD(intptr_t, entry, size));
}

const char *hotspot_init(JavaVM *vm, jvmtiEnv *jvmti)
{
	jint version = 0;
	Dl_info found;
	/* A program that embeds the JVM need not have made its symbols global. */
	void *library =
		dladdr(vm, &found) ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

	if (!library)
		return "gHotSpotVMStructs";
	(*jvmti)->GetVersionNumber(jvmti, &version);
	ids_are_pointers = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR <=
			   LAST_VERSION_WITH_POINTER_IDS;
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		*wanted[i].value = ABSENT;
	read_fields(library);
	read_sizes(library);
	dlclose(library);
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		if (*wanted[i].value == ABSENT &&
		    (!wanted[i].unless || *wanted[i].unless == ABSENT))
			return wanted[i].name;
	return NULL;
}

bool hotspot_is_turned_off(const char *option)
{
	enum { ORIGIN_BITS = 0xf }; /* 0 is the default. */
	const uint8_t *flag = FIELD(uint8_t *, layout.flags, 0);

	for (size_t left = FIELD(size_t, layout.flag_count, 0); left--; flag += layout.flag_size) {
		const char *name = FIELD(char *, flag, layout.flag_name);

		if (name && !strcmp(name, option))
			return FIELD(int, flag, layout.flag_origin) & ORIGIN_BITS &&
			       !*FIELD(bool *, flag, layout.flag_value);
	}
	return false;
}

static const uint8_t *find_in_heap(const uint8_t *heap, const uint8_t *address)
{
	const uint8_t *low = FIELD(uint8_t *, heap, layout.heap_memory + layout.space_low);
	const uint8_t *high = FIELD(uint8_t *, heap, layout.heap_memory + layout.space_high);

	if (address < low || address >= high)
		return NULL;

	/* For each segment, a number of segments to go back towards the start of its block. */
	const uint8_t *hops = FIELD(uint8_t *, heap, layout.heap_segments + layout.space_low);
	int shift = FIELD(int, heap, layout.segment_shift);
	size_t segment = (size_t)(address - low) >> shift;

	for (uint8_t hop; (hop = hops[segment]); segment -= hop)
		if (hop == FREE_SEGMENT || hop > segment)
			return NULL;
	return low + (segment << shift) + layout.block_header_size;
}

static const uint8_t *find_header(const uint8_t *address, struct blob *blob)
{
	const uint8_t *heaps = FIELD(uint8_t *, layout.heaps, 0);
	const uint8_t *header = NULL;

	for (int i = 0; heaps && !header && i < FIELD(int, heaps, layout.array_length); i++)
		header = find_in_heap(FIELD(uint8_t **, heaps, layout.array_items)[i], address);
	if (!header)
		return NULL;

	bool has_offsets = layout.code_offset != ABSENT;
	const uint8_t *start = has_offsets ? header + FIELD(int, header, layout.code_offset)
					   : FIELD(uint8_t *, header, layout.code_begin);
	const uint8_t *end = has_offsets ? header + FIELD(int, header, layout.data_offset)
					 : FIELD(uint8_t *, header, layout.code_end);
	int words = FIELD(int, header, layout.frame_size);

	*blob = (struct blob){.start = start,
			      .size = (uint32_t)(end - start),
			      .frame_size = words > 0 ? words * sizeof(void *) : 0};
	return address >= start && address < end ? header : NULL;
}

bool hotspot_find_blob(const void *address, struct blob *blob)
{
	return find_header(address, blob);
}

/* A part that the method lacks is at its end. */
static uint32_t offset_in(const struct blob *blob, const uint8_t *address)
{
	uintptr_t offset = (uintptr_t)address - (uintptr_t)blob->start;

	return offset < blob->size ? (uint32_t)offset : blob->size;
}

bool hotspot_find_compiled_method(const void *address, struct blob *blob)
{
	const uint8_t *header = find_header(address, blob);

	if (!header)
		return false;
	blob->verified_entry =
		layout.verified_offset != ABSENT
			? FIELD(uint16_t, header, layout.verified_offset)
			: offset_in(blob, FIELD(uint8_t *, header, layout.verified_entry));
	blob->tier = FIELD(uint8_t, header, layout.tier);
	blob->osr_entry = offset_in(blob, FIELD(uint8_t *, header, layout.osr_entry));
	/* Like the tier, the field is wider in some versions, but its value is small. */
	blob->frame_complete =
		offset_in(blob, blob->start + FIELD(int16_t, header, layout.frame_complete));
	blob->call_stubs = offset_in(blob, header + FIELD(int, header, layout.stub_offset));
	blob->handlers = offset_in(blob, header + FIELD(int, header, layout.exception_offset));
	return true;
}

bool hotspot_next_codelet(struct codelet *codelet)
{
	const uint8_t *queue = FIELD(uint8_t *, layout.interpreter, 0);
	const uint8_t *first = FIELD(uint8_t *, queue, layout.queue_buffer);
	const uint8_t *start = codelet->start ? codelet->start + codelet->size : first;

	if (start >= first + FIELD(int, queue, layout.queue_end))
		return false;

	const char *description = FIELD(char *, start, layout.codelet_description);

	*codelet = (struct codelet){start, FIELD(uint32_t, start, layout.codelet_size),
				    (uint32_t)layout.codelet_header_size, CODELET_OTHER};
	while (codelet->code < codelet->size && !FIELD(uint32_t, start, codelet->code))
		codelet->code += sizeof(uint32_t);
	if (FIELD(int, start, layout.codelet_bytecode) >= 0)
		codelet->kind = CODELET_BYTECODE;
	else if (description && strstr(description, "method entry point"))
		codelet->kind = CODELET_METHOD_ENTRY;
	return codelet->size;
}

struct method_layout hotspot_method_layout(void)
{
	return (struct method_layout){.const_method = (uint32_t)layout.const_method,
				      .code_size = (uint32_t)layout.code_size,
				      .bytecodes = (uint32_t)layout.const_method_size,
				      .constants = (uint32_t)layout.constants,
				      /* The tables leave it out, but it follows the length. */
				      .version = (uint32_t)(layout.pool_length + sizeof(int))};
}

static const void *load_pointer(const void *object, size_t offset)
{
	return __atomic_load_n(&FIELD(void *, object, offset), __ATOMIC_ACQUIRE);
}

/* Another thread may redefine the class at any time, and the old version's memory then gets other
 * uses. So a pointer is followed only if the id still led to the method after it was read. */
bool hotspot_find_method(jmethodID id, struct method_version *version)
{
	struct method_layout way = hotspot_method_layout();

	while (ids_are_pointers && id && (version->method = load_pointer(id, 0))) {
		const void *const_method = load_pointer(version->method, way.const_method);

		if (load_pointer(id, 0) != version->method)
			continue;

		const void *pool = load_pointer(const_method, way.constants);

		if (load_pointer(id, 0) != version->method)
			continue;
		version->code_size = FIELD(uint16_t, const_method, way.code_size);
		version->number = FIELD(uint32_t, pool, way.version);
		return true;
	}
	return false;
}
