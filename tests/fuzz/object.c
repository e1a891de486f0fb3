/* Finished objects, as the library reads them. What it accepts must make a symbol file that the
 * command can read. */
#include "dwarfgen/arch/known.h"
#include "dwarfgen/image/symbol-file.h"
#include "dwarfgen/object/describe.h"
#include "runtimes/support/allocate.h"
#include "tests/fuzz/fuzz.h"
#include "tools/formats/image/reader.h"

static void read_summary(const struct architecture *target, const struct described_object *object)
{
	bool *is_embedded = allocate(object->function_count, sizeof(bool));
	struct symbol_source source = {target, object->functions, is_embedded,
				       .count = object->function_count};
	struct image_reader reader;
	struct problem problem;
	struct image file;

	for (size_t i = 1; i < source.count; i++)
		REQUIRE(function_end(&source.functions[i - 1]) <= source.functions[i].start);
	REQUIRE(!symbol_file_create(&file, &source));
	REQUIRE(!image_reader_init(&reader, file.bytes, file.size, &problem));
	REQUIRE(reader.functions.count == source.count);
	image_reader_deinit(&reader);
	free(file.bytes);
	free(is_embedded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *bytes = copy_array(data, size, 1);
	const struct architecture *target = &architecture_x86_64;
	struct described_object object;
	struct elf_object elf;
	struct problem problem;

	if (!elf_object_init(&elf, bytes, size)) {
		target = architecture_of(elf.header.e_machine) ?: target;
		find_jit_descriptor(&elf);
	}

	int result = described_object_init(&object, target, bytes, size, &problem);

	if (!result && object.function_count)
		read_summary(target, &object);
	fuzz_verdict(result			    ? problem.text
		     : object.finder.positions.size ? "accepted"
						    : "no lines");
	described_object_deinit(&object);
	free(bytes);
	return 0;
}
