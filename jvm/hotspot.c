#include "jvm/hotspot.h"

#include <dlfcn.h>

/* Later versions of HotSpot make a jmethodID a number. */
enum { LAST_VERSION_WITH_POINTER_IDS = 25 };

#define FIELD(type, object, offset) (*(type const *)((const uint8_t *)(object) + (offset)))

static bool ids_are_pointers;

static bool read_own_memory(struct memory *memory, uint64_t address, void *to, size_t size)
{
	(void)memory;
	memcpy(to, bytes_at(address), size);
	return true;
}

static struct memory own_memory = {read_own_memory};
struct hotspot this_jvm = {.memory = &own_memory};

static uint64_t find_symbol(void *library, const char *name)
{
	return (uintptr_t)dlsym(library, name);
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

	const char *missing =
		hotspot_read_layout(&this_jvm, HOTSPOT_FOR_CODE, find_symbol, library);

	dlclose(library);
	return missing;
}

bool hotspot_is_turned_off(const char *name)
{
	struct hotspot_option option = {.name = name, .is_default = true};

	hotspot_read_options(&this_jvm, &option, 1);
	return !option.is_default && !option.is_on;
}

struct method_layout hotspot_method_layout(void)
{
	const struct hotspot_layout *at = &this_jvm.layout;

	return (struct method_layout){.const_method = (uint32_t)at->const_method,
				      .code_size = (uint32_t)at->code_size,
				      .bytecodes = (uint32_t)at->const_method_size,
				      .constants = (uint32_t)at->constants,
				      /* The tables leave it out, but it follows the length. */
				      .version = (uint32_t)(at->pool_length + sizeof(int))};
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
		version->bytecodes = (const uint8_t *)const_method + way.bytecodes;
		version->code_size = FIELD(uint16_t, const_method, way.code_size);
		version->number = FIELD(uint32_t, pool, way.version);
		return true;
	}
	return false;
}
