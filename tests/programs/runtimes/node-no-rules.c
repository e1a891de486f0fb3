/* A library that is built with no unwind information, and calls back while node loads it. It needs
 * none of node's headers: these are the declarations of Node-API that it uses. */
#include <stddef.h>
#include <unistd.h>

int napi_get_global(void *environment, void **global);
int napi_get_named_property(void *environment, void *object, const char *name, void **value);
int napi_call_function(void *environment, void *receiver, void *function, size_t count,
		       void **arguments, void **result);
void *napi_register_module_v1(void *environment, void *exports);

void *napi_register_module_v1(void *environment, void *exports)
{
	void *global, *function, *result;
	char byte;

	napi_get_global(environment, &global);
	napi_get_named_property(environment, global, "calledBack", &function);
	napi_call_function(environment, global, function, 0, NULL, &result);
	return read(STDIN_FILENO, &byte, 1) ? NULL : exports;
}
