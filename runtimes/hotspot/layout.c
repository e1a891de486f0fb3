#include "runtimes/hotspot/layout.h"

#include <stdio.h>

enum { CODE = HOTSPOT_FOR_CODE, STACKS = HOTSPOT_FOR_STACKS };
enum { MOST_ENTRIES = 8192, LONGEST_NAME = 128, TEXT_CHUNK = 64 };

#define AT(member) offsetof(struct hotspot_layout, member)
#define ONLY(member) AT(member), AT(member)
#define KNOWN_CLASS(name) "vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

/* A member that has had several names is listed with each. */
static const struct wanted {
	const char *name; /* A type, a type and a field, or a constant. */
	uint8_t use;
	uint16_t member;
	uint16_t substitute; /* Other versions have this member instead. */
} wanted[] = {
	{"Abstract_VM_Version::_vm_major_version", STACKS, ONLY(major_version)},
	{"Abstract_VM_Version::_s_vm_release", STACKS, ONLY(release)},
	{"JVMFlag::flags", CODE, ONLY(flags)},
	{"JVMFlag::numFlags", CODE, ONLY(flag_count)},
	{"JVMFlag", CODE, ONLY(flag_size)},
	{"JVMFlag::_name", CODE, ONLY(flag_name)},
	{"JVMFlag::_addr", CODE, ONLY(flag_value)},
	{"JVMFlag::_flags", CODE, ONLY(flag_origin)},
	{"CodeCache::_low_bound", STACKS, ONLY(code_low)},
	{"CodeCache::_high_bound", STACKS, ONLY(code_high)},
	{"CodeCache::_heaps", CODE, ONLY(heaps)},
	{"GrowableArrayBase::_len", CODE, ONLY(array_length)},
	{"GrowableArray<int>::_data", CODE, ONLY(array_items)},
	{"CodeHeap::_memory", CODE, ONLY(heap_memory)},
	{"CodeHeap::_segmap", CODE, ONLY(heap_segments)},
	{"CodeHeap::_log2_segment_size", CODE, ONLY(segment_shift)},
	{"VirtualSpace::_low", CODE, ONLY(space_low)},
	{"VirtualSpace::_high", CODE, ONLY(space_high)},
	{"HeapBlock", CODE, ONLY(block_header_size)},
	{"HeapBlock::Header::_used", CODE, ONLY(block_is_used)},
	{"CodeBlob::_name", STACKS, ONLY(blob_name)},
	{"CodeBlob::_frame_size", CODE, ONLY(frame_size)},
	{"CodeBlob::_frame_complete_offset", CODE, ONLY(frame_complete)},
	{"CodeBlob::_code_begin", CODE, AT(code_begin), AT(code_offset)},
	{"CodeBlob::_code_end", CODE, AT(code_end), AT(code_offset)},
	{"CodeBlob::_code_offset", CODE, AT(code_offset), AT(code_begin)},
	{"CodeBlob::_data_offset", CODE, ONLY(data_offset)},
	{"CodeBlob::_mutable_data", STACKS, AT(mutable_data), AT(scopes)},
	{"CodeBlob::_mutable_data_size", STACKS, AT(mutable_size), AT(scopes)},
	{"CodeBlob::_relocation_size", STACKS, AT(relocation_size), AT(scopes)},
	{"CompiledMethod::_method", STACKS, ONLY(compiled_method)},
	{"CompiledMethod::_deopt_handler_begin", STACKS, AT(deopt_handler), AT(deopt_offset)},
	{"CompiledMethod::_deopt_mh_handler_begin", STACKS, AT(handle_deopt_handler),
	 AT(deopt_offset)},
	{"CompiledMethod::_scopes_data_begin", STACKS, AT(scopes), AT(immutable_data)},
	{"nmethod::_method", STACKS, ONLY(compiled_method)},
	{"nmethod::_verified_entry_point", CODE, AT(verified_entry), AT(verified_offset)},
	{"nmethod::_verified_entry_offset", CODE, AT(verified_offset), AT(verified_entry)},
	{"nmethod::_osr_entry_point", CODE, ONLY(osr_entry)},
	{"nmethod::_stub_offset", CODE, ONLY(stub_offset)},
	{"nmethod::_exception_offset", CODE, ONLY(exception_offset)},
	{"nmethod::_comp_level", CODE, ONLY(tier)},
	{"nmethod::_compile_id", STACKS, ONLY(compile_id)},
	{"nmethod::_orig_pc_offset", STACKS, ONLY(original_pc)},
	{"nmethod::_deopt_handler_offset", STACKS, AT(deopt_offset), AT(deopt_handler)},
	{"nmethod::_deopt_mh_handler_offset", STACKS, AT(handle_deopt_offset), AT(deopt_handler)},
	{"nmethod::_scopes_pcs_offset", STACKS, ONLY(sites_offset)},
	{"nmethod::_dependencies_offset", STACKS, AT(dependencies_offset), AT(immutable_data)},
	{"nmethod::_metadata_offset", STACKS, AT(metadata_offset), AT(immutable_data)},
	{"nmethod::_scopes_data_offset", STACKS, AT(scopes_offset), AT(scopes)},
	{"nmethod::_immutable_data", STACKS, AT(immutable_data), AT(scopes)},
	{"nmethod::_immutable_data_size", STACKS, AT(immutable_size), AT(scopes)},
	{"PcDesc", STACKS, ONLY(site_size)},
	{"PcDesc::_pc_offset", STACKS, ONLY(site_pc)},
	{"PcDesc::_scope_decode_offset", STACKS, ONLY(site_scope)},
	{"AbstractInterpreter::_code", CODE, ONLY(interpreter)},
	{"StubQueue::_stub_buffer", CODE, ONLY(queue_buffer)},
	{"StubQueue::_queue_end", CODE, ONLY(queue_end)},
	{"InterpreterCodelet::_size", CODE, ONLY(codelet_size)},
	{"InterpreterCodelet::_description", CODE, ONLY(codelet_description)},
	{"InterpreterCodelet::_bytecode", CODE, ONLY(codelet_bytecode)},
	{"InterpreterCodelet", CODE, ONLY(codelet_header_size)},
	{"StubRoutines::_call_stub_return_address", STACKS, ONLY(call_stub_return)},
	{"frame::interpreter_frame_sender_sp_offset", STACKS, ONLY(sender_slot)},
	{"frame::entry_frame_call_wrapper_offset", STACKS, ONLY(call_wrapper_slot)},
	{"JavaCallWrapper::_anchor", STACKS, ONLY(wrapper_anchor)},
	{"Method::_constMethod", CODE, ONLY(const_method)},
	{"Method::_access_flags", STACKS, ONLY(access_flags)},
	{"ConstMethod", CODE, ONLY(const_method_size)},
	{"ConstMethod::_constMethod_size", STACKS, ONLY(const_method_words)},
	{"ConstMethod::_code_size", CODE, ONLY(code_size)},
	{"ConstMethod::_flags", STACKS, ONLY(method_flags)},
	{"ConstMethod::_flags._flags", STACKS, ONLY(method_flags)},
	{"ConstMethod::_has_linenumber_table", STACKS, ONLY(has_lines)},
	{"ConstMethodFlags::_misc_has_linenumber_table", STACKS, ONLY(has_lines)},
	{"ConstMethod::_name_index", STACKS, ONLY(name_index)},
	{"ConstMethod::_constants", CODE, ONLY(constants)},
	{"ConstantPool", STACKS, ONLY(pool_size)},
	{"ConstantPool::_length", CODE, ONLY(pool_length)},
	{"ConstantPool::_pool_holder", STACKS, ONLY(pool_holder)},
	{"ConstantPool::_source_file_name_index", STACKS, ONLY(source_index)},
	{"Array<u1>::_data", STACKS, ONLY(byte_array_items)},
	{"Klass::_name", STACKS, ONLY(class_name)},
	{"Klass::_super", STACKS, ONLY(class_super)},
	{"InstanceKlass::_constants", STACKS, ONLY(class_constants)},
	{"InstanceKlass::_fields", STACKS, AT(class_fields), AT(class_field_stream)},
	{"InstanceKlass::_fieldinfo_stream", STACKS, AT(class_field_stream), AT(class_fields)},
	{"Symbol::_length", STACKS, ONLY(symbol_length)},
	{"Symbol::_body[0]", STACKS, ONLY(symbol_body)},
	{"ThreadsSMRSupport::_java_thread_list", STACKS, ONLY(thread_list)},
	{"ThreadsList::_length", STACKS, ONLY(list_length)},
	{"ThreadsList::_threads", STACKS, ONLY(list_threads)},
	{"JavaThread::_stack_base", STACKS, ONLY(stack_base)},
	{"JavaThread::_stack_size", STACKS, ONLY(stack_size)},
	{"JavaThread::_threadObj", STACKS, ONLY(thread_object)},
	{"JavaThread::_anchor", STACKS, ONLY(anchor)},
	{"JavaThread::_vframe_array_head", STACKS, ONLY(unpacking)},
	{"vframeArray::_frames", STACKS, ONLY(unpacked_count)},
	{"JavaFrameAnchor::_last_Java_sp", STACKS, ONLY(anchor_sp)},
	{"JavaFrameAnchor::_last_Java_pc", STACKS, ONLY(anchor_pc)},
	{"JavaFrameAnchor::_last_Java_fp", STACKS, ONLY(anchor_fp)},
	{KNOWN_CLASS("Thread"), STACKS, ONLY(thread_class)},
	{KNOWN_CLASS("String"), STACKS, ONLY(string_class)},
	{"oopDesc::_metadata._klass", STACKS, ONLY(object_class)},
	{"CompressedOops::_base", STACKS, ONLY(oop_base)},
	{"CompressedOops::_narrow_oop._base", STACKS, ONLY(oop_base)},
	{"CompressedOops::_shift", STACKS, ONLY(oop_shift)},
	{"CompressedOops::_narrow_oop._shift", STACKS, ONLY(oop_shift)},
	{"CompressedKlassPointers::_base", STACKS, ONLY(class_base)},
	{"CompressedKlassPointers::_narrow_klass._base", STACKS, ONLY(class_base)},
	{"CompressedKlassPointers::_shift", STACKS, ONLY(class_shift)},
	{"CompressedKlassPointers::_narrow_klass._shift", STACKS, ONLY(class_shift)},
};

struct search {
	struct hotspot *vm;
	enum hotspot_use use;
	hotspot_symbol_finder *find;
	void *context;
};

static uint64_t *member_at(struct hotspot *vm, size_t offset)
{
	return (uint64_t *)((char *)&vm->layout + offset);
}

bool hotspot_read_text(const struct hotspot *vm, uint64_t address, char *text, size_t size)
{
	/* An aligned chunk stays within a page, and the next page may be unmapped. */
	for (size_t done = 0, chunk; address && done < size; done += chunk) {
		chunk = min_u64(size - done, TEXT_CHUNK - (address + done) % TEXT_CHUNK);
		if (!memory_read(vm->memory, address + done, text + done, chunk))
			break;
		if (memchr(text + done, 0, chunk))
			return true;
	}
	*text = '\0';
	return false;
}

/* The value of gHotSpotVM<table><part>. */
static uint64_t exported(const struct search *search, const char *table, const char *part)
{
	char name[LONGEST_NAME];

	snprintf(name, sizeof name, "gHotSpotVM%s%s", table, part);

	uint64_t address = search->find(search->context, name);

	return address ? peek_word(search->vm, address) : 0;
}

/* The first wanted name from start on that opens with size bytes of name. */
static const struct wanted *next_wanted(const struct search *search, const struct wanted *start,
					const char *name, size_t size)
{
	for (; start < wanted + COUNT_OF(wanted); start++)
		if (start->name[0] == name[0] && start->use <= search->use &&
		    !strncmp(start->name, name, size))
			return start;
	return NULL;
}

static void read_fields(const struct search *search)
{
	struct hotspot *vm = search->vm;
	uint64_t entry = exported(search, "Struct", "s");
	uint64_t stride = exported(search, "Struct", "EntryArrayStride");
	uint64_t type = exported(search, "Struct", "EntryTypeNameOffset");
	uint64_t field = exported(search, "Struct", "EntryFieldNameOffset");
	uint64_t is_static = exported(search, "Struct", "EntryIsStaticOffset");
	uint64_t offset = exported(search, "Struct", "EntryOffsetOffset");
	uint64_t address = exported(search, "Struct", "EntryAddressOffset");
	const struct wanted *first = NULL;
	char name[2 * LONGEST_NAME];
	char *after_type = name;
	uint64_t last_type = 0;

	for (int left = MOST_ENTRIES; entry && left--; entry += stride) {
		uint64_t type_name = peek_word(vm, entry + type);

		if (!type_name)
			break;
		/* A type's fields mostly come together, and most types are of no interest. */
		if (type_name != last_type) {
			hotspot_read_text(vm, last_type = type_name, name, LONGEST_NAME);
			after_type = stpcpy(name + strlen(name), "::");
			first = next_wanted(search, wanted, name, (size_t)(after_type - name));
		}
		if (!first || !hotspot_read_text(vm, peek_word(vm, entry + field), after_type,
						 LONGEST_NAME - 1))
			continue;

		const struct wanted *found = next_wanted(search, first, name, sizeof name);

		if (found)
			*member_at(vm, found->member) = peek_word(
				vm, entry + (peek_int(vm, entry + is_static) ? address : offset));
	}
}

/* Reads the table of types or of constants, whose entries are a name and a small number. */
static void read_numbers(const struct search *search, const char *table, const char *name_part,
			 const char *value_part)
{
	struct hotspot *vm = search->vm;
	uint64_t entry = exported(search, table, "s");
	uint64_t stride = exported(search, table, "EntryArrayStride");
	uint64_t name_offset = exported(search, table, name_part);
	uint64_t value_offset = exported(search, table, value_part);
	char name[LONGEST_NAME];

	for (int left = MOST_ENTRIES; entry && left--; entry += stride) {
		uint64_t name_address = peek_word(vm, entry + name_offset);

		if (!name_address)
			break;
		hotspot_read_text(vm, name_address, name, sizeof name);

		const struct wanted *found = next_wanted(search, wanted, name, sizeof name);

		if (found)
			*member_at(vm, found->member) = peek(vm, entry + value_offset, sizeof(int));
	}
}

const char *hotspot_read_layout(struct hotspot *vm, enum hotspot_use use,
				hotspot_symbol_finder *find, void *context)
{
	const struct search search = {vm, use, find, context};

	memset(&vm->layout, UINT8_MAX, sizeof vm->layout); /* All is ABSENT. */
	read_fields(&search);
	read_numbers(&search, "Type", "EntryTypeNameOffset", "EntrySizeOffset");
	if (use == HOTSPOT_FOR_STACKS)
		read_numbers(&search, "IntConstant", "EntryNameOffset", "EntryValueOffset");
	for (const struct wanted *item = wanted; item < wanted + COUNT_OF(wanted); item++)
		if (item->use <= use && *member_at(vm, item->member) == ABSENT &&
		    *member_at(vm, item->substitute) == ABSENT)
			return item->name;
	return NULL;
}

void hotspot_read_options(const struct hotspot *vm, struct hotspot_option *options, size_t count)
{
	enum { ORIGIN_BITS = 0xf }; /* 0 is the default. */
	const struct hotspot_layout *at = &vm->layout;
	uint64_t flag = peek_word(vm, at->flags);
	char name[LONGEST_NAME];

	for (uint64_t left = min_u64(peek_word(vm, at->flag_count), MOST_ENTRIES); left--;
	     flag += at->flag_size) {
		hotspot_read_text(vm, peek_word(vm, flag + at->flag_name), name, sizeof name);
		for (struct hotspot_option *option = options; option < options + count; option++) {
			if (strcmp(name, option->name) != 0)
				continue;
			option->is_on = peek_u8(vm, peek_word(vm, flag + at->flag_value));
			option->is_default = !(peek_int(vm, flag + at->flag_origin) & ORIGIN_BITS);
		}
	}
}
